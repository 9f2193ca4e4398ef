"""The scoring pipeline: media, cache, model, result."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from typing import Self

import msgspec

from moodstream.feeds.media import MediaError
from moodstream.feeds.posts import Post, Rejected, Video
from moodstream.feeds.terms import Terms
from moodstream.stream import metrics
from moodstream.stream.host.protocol import Job, Ready, Verdict
from moodstream.stream.media.reader import MediaReader
from moodstream.stream.pipeline.cache import VerdictCache
from moodstream.stream.pipeline.model_client import ModelClient
from moodstream.stream.pipeline.video_judge import VideoJudge
from moodstream.stream.records import Notice, Result, VideoResult, label_of, score_of
from moodstream.stream.settings import ScoringSettings

# What an image or a long text costs in short posts, so that no batch runs for long.
POSTS_PER_IMAGE = 16
CHARS_PER_POST = 400

Judged = tuple[Verdict, bool]  # and whether it came from the cache


class Scorer:
    """Call `score` for many posts at once: the cache and the models batch what arrives together.

    A model's process starts when the first post needs it.
    """

    def __init__(
        self, settings: ScoringSettings, media: MediaReader, cache: VerdictCache | None = None
    ) -> None:
        self.post_model = ModelClient(settings, "post", settings.batch_size, _cost)
        self._video = VideoJudge(settings)
        self._media, self._cache, self._terms = media, cache, Terms(settings.terms)
        self._in_progress: dict[str, asyncio.Future[Judged]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for part in (self.post_model, self._video.model, self._media, self._cache):
            if part:
                await part.close()

    async def score(self, post: Post, post_id: str) -> Result:
        """Raises Rejected if nothing in the post can be scored."""
        problems: dict[str, str] = {}
        if post.images and (post.video or (await self.post_model.started()).reads_images):
            async with self._media.images(post.images) as media:
                read = {at: data for at, data in enumerate(media) if isinstance(data, bytes)}
                job = Job(post.text, tuple(read.values()))
                verdict, cached = await self._judge(job, post.video, problems)
            failed = {at: str(e) for at, e in enumerate(media) if isinstance(e, MediaError)}
            failed |= {list(read)[at]: cause for at, cause in verdict.failed_images.items()}
            problems |= {f"images[{at}]": cause for at, cause in sorted(failed.items())}
        else:
            verdict, cached = await self._judge(Job(post.text), post.video, problems)

        warnings = [Notice("media_failed", f"`{at}`: {cause}") for at, cause in problems.items()]
        if verdict.probabilities:
            result = _result(post, post_id, verdict, cached, warnings)
            if self._terms.names:
                heard = verdict.timeline.transcript if verdict.timeline else None
                result.terms = self._terms.found_in(post.text, heard)
            return result
        if warnings:
            raise Rejected("media_failed", "; ".join(warning.message for warning in warnings))
        only = "`text`" if post.text else "`images`"
        raise Rejected(
            "unsupported", f"the post has only {only}, which {verdict.model} cannot read"
        )

    async def _judge(self, job: Job, video: Video | None, problems: dict[str, str]) -> Judged:
        """Notes in `problems` a video that fails, and judges the rest of the post."""
        if video is not None:
            try:
                return await self._judge_video(job, video)
            except MediaError as error:
                problems["video"] = str(error)
            if video.transcript and video.transcript.strip():
                return await self._video.judge(job, video, None), False
            if job == Job():
                return Verdict("", {}, []), False
        ready = await self.post_model.started()
        job = job if ready.reads_images else Job(job.text)
        return await self._once(ready, job, (), lambda: self._judge_post(job))

    async def _judge_video(self, job: Job, video: Video) -> Judged:
        async with self._media.video(video) as (file, digest, folder):
            ready = await self._video.model.started()
            part = (digest, video.start or 0, video.end, video.transcript)
            return await self._once(
                ready, job, part, lambda: self._video.judge(job, video, (file, folder))
            )

    async def _judge_post(self, job: Job) -> Verdict:
        try:
            return await self.post_model.judge(job)
        except Rejected as rejected:
            if not (job.text and job.images):
                raise
            # Decoders are the likely culprits, so try the text alone.
            verdict = await self.post_model.judge(Job(job.text))
            verdict.failed_images = dict.fromkeys(range(len(job.images)), rejected.message)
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
        content = (ready.engine, job.text, [hashlib.sha256(i).digest() for i in job.images], video)
        key = hashlib.sha256(ascii(content).encode()).hexdigest()
        if (judged := self._in_progress.get(key)) is None:
            judged = self._in_progress[key] = asyncio.ensure_future(self._cached(key, ready, judge))
            judged.add_done_callback(lambda _: self._in_progress.pop(key))
        else:
            metrics.CACHE.labels("shared").inc()
        return await judged

    async def _cached(
        self, key: str, ready: Ready, judge: Callable[[], Awaitable[Verdict]]
    ) -> Judged:
        if self._cache and (stored := await self._cache.get(key, ready.labels)):
            return stored, True
        verdict = await judge()
        whole = verdict.probabilities and not verdict.failed_images
        # A restarted process may have loaded other weights than the key was made for.
        if self._cache and whole and verdict.model == ready.model:
            await self._cache.put(key, verdict)
        return verdict, False


def _cost(job: Job) -> float:
    return max(len(job.text or "") / CHARS_PER_POST, 1) + POSTS_PER_IMAGE * len(job.images)


def _result(
    post: Post, post_id: str, verdict: Verdict, cached: bool, warnings: list[Notice]
) -> Result:
    if not verdict.modalities:
        warnings.append(Notice("nothing_to_read", "`video`: it has no speech and no picture"))
    timeline = msgspec.structs.asdict(verdict.timeline) if verdict.timeline else {}
    return (VideoResult if timeline else Result)(
        id=post_id,
        label=label_of(verdict.probabilities),
        score=score_of(verdict.probabilities),
        probabilities=verdict.probabilities,
        modalities=verdict.modalities,
        model=verdict.model,
        cached=cached,
        warnings=warnings,
        created_at=post.created_at,
        meta=post.meta,
        **timeline,
    )
