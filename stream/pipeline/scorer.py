"""The scoring pipeline: media, cache, model, result."""

import hashlib
import logging
import traceback
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Self

import msgspec

from moodstream.errors import StartupError
from moodstream.feeds.bugs import describe_error, is_out_of_resources
from moodstream.feeds.events import Event, parse_events
from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.media import MediaError
from moodstream.feeds.posts import ORIGIN_FIELDS, Post, Rejected, Video, to_json
from moodstream.feeds.tags import TAG_HEADS
from moodstream.feeds.terms import Terms
from moodstream.models.video.screen_words import new_passages
from moodstream.records.results import DECIMALS, Notice, Result, VideoResult, label_of, score_of
from moodstream.stream.host.protocol import Job, Picture, Ready, Verdict
from moodstream.stream.media.reader import MediaReader
from moodstream.stream.pipeline.canary import canary_record
from moodstream.stream.pipeline.model_client import ModelClient
from moodstream.stream.pipeline.single_flight import SingleFlight
from moodstream.stream.pipeline.targets import Targets, rejoined, spoken_names
from moodstream.stream.pipeline.video_judge import VideoJudge
from moodstream.stream.settings import ScoringSettings
from moodstream.stream.threads import to_thread_if_large

if TYPE_CHECKING:  # only a worker has a cache, and Redis's client is slow to import
    from moodstream.stream.pipeline.cache import VerdictCache

log = logging.getLogger(__name__)

# What an image or a long text costs in short posts, so that no batch runs for long.
POSTS_PER_IMAGE = 16
CHARS_PER_POST = 400
# Compiling a name's pattern takes as long as searching this many characters.
OWN_TARGET_COST = 1000

_GIVEN_BACK = ("lang", *ORIGIN_FIELDS)
_UNREAD = (
    "a picture has words that could not be read: they are blurred, or in a script that no "
    "installed model knows"
)

Judged = tuple[Verdict, bool]  # and whether it came from the cache


class Scorer:
    """Call `score` for many posts at once: the cache and the models batch what arrives together.

    A model's process starts when the first post needs it.
    """

    def __init__(
        self, settings: ScoringSettings, media: MediaReader, cache: "VerdictCache | None" = None
    ) -> None:
        self.post_model = ModelClient(settings, "post", settings.batch_size, _cost)
        self._video = VideoJudge(settings)
        self.video_model = self._video.model
        self._media, self._cache, self.terms = media, cache, Terms(settings.terms)
        self._settings, self._single_flight = settings, SingleFlight[Judged]()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for part in (self.post_model, self.video_model, self._media, self._cache):
            if part:
                await part.close()

    async def parse(self, record: bytes) -> list[Event]:
        try:
            return await to_thread_if_large(len(record), parse_events, record, self._settings)
        except Exception as error:
            return [await self.reject_or_raise(error)]

    async def score(self, post: Post, post_id: str) -> Result | Rejected:
        """Raises only for a fault of the system."""
        try:
            return await self._score(post, post_id)
        except Rejected as rejected:
            return rejected
        except Exception as error:
            return await self.reject_or_raise(error, with_video=post.video is not None)

    async def reject_or_raise(self, error: Exception, *, with_video: bool = False) -> Rejected:
        """An unexpected exception as its record's error, if a record known to be good still passes.

        Otherwise the fault is the system's, and it is raised: no post is rejected for it.
        """
        if isinstance(error, StartupError) or is_out_of_resources(error):
            raise error
        try:
            (post,) = parse_events(canary_record(with_video), FeedOptions())
            assert isinstance(post, Post)
            to_json(await self._score(post, "canary"))
        except Exception:
            raise error from None
        trace = "".join(traceback.format_tb(error.__traceback__))
        log.error("A record is rejected after %s\n%s", describe_error(error), trace)
        return Rejected("internal_error", f"a bug in moodstream: {describe_error(error)}")

    async def _score(self, post: Post, post_id: str) -> Result:
        problems: dict[str, str] = {}
        targets = await self._targets(post) if self._has_names(post) else None
        spans = targets.spans if targets else ()
        if post.images and (post.video or await self.post_model.reads_images()):
            async with self._media.pictures(post.images) as media:
                read = {at: found for at, found in enumerate(media) if isinstance(found, Picture)}
                job = Job(post.text, tuple(read.values()), spans)
                verdict, cached = await self._judge(job, post, problems)
            failed = {at: str(e) for at, e in enumerate(media) if isinstance(e, MediaError)}
            failed |= {list(read)[at]: cause for at, cause in verdict.failed_images.items()}
            problems |= {f"images[{at}]": cause for at, cause in sorted(failed.items())}
        else:
            verdict, cached = await self._judge(Job(post.text, (), spans), post, problems)

        warnings = [Notice("media_failed", f"`{at}`: {cause}") for at, cause in problems.items()]
        if verdict.outputs:
            result = _result(post, post_id, verdict, cached, warnings)
            if isinstance(result, VideoResult) or (targets and result.image_text):
                await self._judge_all_words(result, post)
            elif targets:
                targets.add_to(result, verdict.targets)
            return result
        if warnings:
            raise Rejected("media_failed", "; ".join(warning.message for warning in warnings))
        only = "`text`" if post.text else "`images`"
        raise Rejected(
            "unsupported", f"the post has only {only}, which {verdict.model} cannot read"
        )

    def _has_names(self, post: Post) -> bool:
        return bool(self.terms or post.targets or post.about)

    async def _targets(self, post: Post) -> Targets:
        size = len(post.text or "") + OWN_TARGET_COST * len(post.target_names + post.about_names)
        return await to_thread_if_large(size, Targets, post, self.terms)

    async def _judge_all_words(self, result: Result, post: Post) -> None:
        """As one text, so that "@acme this" is tied to the complaint in its screenshot or clip."""
        is_video = isinstance(result, VideoResult)
        heard, shown = getattr(result, "transcript", ""), (result.image_text or "").splitlines()
        heard = heard and rejoined(heard, spoken_names(post, self.terms))
        whole = _as_one_text(post.text, heard, shown)
        targets = await self._targets(msgspec.structs.replace(post, text=whole))
        if heard and shown:
            # Captions that repeat the speech count once, unless they alone spell a name right.
            once = _as_one_text(post.text, heard, new_passages(shown, heard))
            fewer = await self._targets(msgspec.structs.replace(post, text=once))
            if len(fewer.spans) == len(targets.spans):
                whole, targets = once, fewer
        verdict = Verdict("", [], {})
        if targets.spans or (is_video and whole):
            verdict, _ = await self._judge_without_video(Job(whole, (), targets.spans))
        if self._has_names(post):
            targets.add_to(result, verdict.targets)
        for head in TAG_HEADS if is_video else ():
            setattr(result, head, verdict.outputs.get(head, msgspec.UNSET))

    async def _judge(self, job: Job, post: Post, problems: dict[str, str]) -> Judged:
        """Notes in `problems` a video that fails, and judges the rest of the post."""
        if (video := post.video) is not None:
            try:
                return await self._judge_video(
                    Job(job.text, job.pictures), video, spoken_names(post, self.terms)
                )
            except MediaError as error:
                problems["video"] = str(error)
            if video.transcript and video.transcript.strip():
                return await self._video.judge(job, video, None), False
            if job == Job():
                return Verdict("", [], {}), False
        return await self._judge_without_video(job)

    async def _judge_without_video(self, job: Job) -> Judged:
        if job.pictures and not await self.post_model.reads_images():
            job = Job(job.text, (), job.targets)
        ready = await self.post_model.started()
        return await self._once(ready, job, (), lambda: self._judge_post(job))

    async def _judge_video(self, job: Job, video: Video, names: tuple[str, ...]) -> Judged:
        async with self._media.video(video) as (file, digest, folder):
            ready = await self.video_model.started()
            part = (digest, video.start or 0, video.end, video.transcript, names)
            return await self._once(
                ready, job, part, lambda: self._video.judge(job, video, (file, folder), names)
            )

    async def _judge_post(self, job: Job) -> Verdict:
        try:
            return await self.post_model.judge(job)
        except Rejected as rejected:
            if not (job.text and job.pictures):
                raise
            # Decoders are the likely culprits, so try the text alone.
            verdict = await self.post_model.judge(Job(job.text, (), job.targets))
            verdict.failed_images = dict.fromkeys(range(len(job.pictures)), rejected.message)
            return verdict

    async def _once(
        self,
        ready: Ready,
        job: Job,
        video: tuple[object, ...],
        judge: Callable[[], Awaitable[Verdict]],
    ) -> Judged:
        """Equal content is judged once: by the cache, or by a call that is already under way."""
        # From the media's bytes, not their URL or path: what those hold can change.
        content = (
            ready.engine,
            job.text,
            job.targets,
            [picture.digest for picture in job.pictures],
            video,
        )
        key = hashlib.sha256(ascii(content).encode()).hexdigest()
        return await self._single_flight.once(key, lambda: self._cached(key, ready, judge))

    async def _cached(
        self, key: str, ready: Ready, judge: Callable[[], Awaitable[Verdict]]
    ) -> Judged:
        if self._cache and (stored := await self._cache.get(key, ready.labels)):
            return stored, True
        verdict = await judge()
        # Another worker may have the models for what this one could not read.
        whole = verdict.outputs and not (verdict.failed_images or verdict.unread)
        # A restarted process may have loaded other weights than the key was made for.
        if self._cache and whole and verdict.model == ready.model:
            await self._cache.put(key, verdict)
        return verdict, False


def _as_one_text(caption: str | None, heard: str, shown: list[str]) -> str:
    # To the model a line break is a space, and one passage would run into the next.
    ended = [passage + "." * passage[-1].isalnum() for passage in shown[:-1]]
    return "\n".join(filter(None, [caption, heard, *ended, *shown[-1:]]))


def _cost(job: Job) -> float:
    return max(len(job.text or "") / CHARS_PER_POST, 1) + POSTS_PER_IMAGE * len(job.pictures)


def _result(
    post: Post, post_id: str, verdict: Verdict, cached: bool, warnings: list[Notice]
) -> Result:
    if not verdict.modalities:
        warnings.append(Notice("nothing_to_read", "`video`: it has no speech and no picture"))
    outputs = verdict.outputs
    if verdict.unread:
        warnings.append(Notice("text_unread", _UNREAD))
        outputs = outputs | {"probabilities": _unsure_of_neutral(outputs["probabilities"])}
    return (VideoResult if "segments" in verdict.outputs else Result)(
        id=post_id,
        label=label_of(verdict.outputs["probabilities"]),
        score=score_of(verdict.outputs["probabilities"]),
        modalities=verdict.modalities,
        model=verdict.model,
        cached=cached,
        warnings=warnings,
        created_at=post.created_at,
        meta=post.meta,
        **{name: value for name in _GIVEN_BACK if (value := getattr(post, name)) is not None},
        **outputs,
    )


def _unsure_of_neutral(shares: dict[str, float]) -> dict[str, float]:
    """Unread words may say anything, so neutral gets half at most. The label and score stay."""
    if (excess := shares.get("neutral", 0) - 0.5) <= 0 or len(shares) < 3:
        return shares
    each = excess / (len(shares) - 1)
    return {name: round(share + each, DECIMALS) for name, share in shares.items()} | {
        "neutral": 0.5
    }
