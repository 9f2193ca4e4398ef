"""The scoring pipeline: media, cache, model, result."""

import asyncio
import hashlib
from typing import Self

from feeds.media import MediaError
from feeds.posts import Post, Rejected
from stream import metrics
from stream.records import Notice, Result
from stream.scoring.cache import VerdictCache
from stream.scoring.media import MediaReader
from stream.scoring.model_worker import ModelWorker
from stream.scoring.protocol import Job, Verdict
from stream.settings import ScoringSettings

Judged = tuple[Verdict | Rejected, bool]  # and whether it came from the cache


class Scorer:
    """Call `score` for many posts at once: the cache and the model batch what arrives together."""

    def __init__(
        self, settings: ScoringSettings, media: MediaReader, cache: VerdictCache | None = None
    ) -> None:
        self.model = ModelWorker(settings)
        self._media, self._cache = media, cache
        self._in_progress: dict[str, asyncio.Future[Judged]] = {}

    async def __aenter__(self) -> Self:
        try:
            await self.model.start()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.model.close()
        await self._media.close()
        if self._cache:
            await self._cache.close()

    async def score(self, post: Post, post_id: str) -> Result:
        """Raises Rejected if nothing in the post can be scored."""
        problems = {}
        if post.video:
            problems["video"] = "this release does not score video"
        if post.images and self.model.ready.reads_images:
            async with self._media.images(post.images) as media:
                read = {at: data for at, data in enumerate(media) if isinstance(data, bytes)}
                verdict, cached = await self._judge_once(Job(post.text, tuple(read.values())))
            undecoded = verdict.failed_images if isinstance(verdict, Verdict) else {}
            failed = {at: str(e) for at, e in enumerate(media) if isinstance(e, MediaError)}
            failed |= {list(read)[at]: message for at, message in undecoded.items()}
            problems |= {f"images[{at}]": message for at, message in sorted(failed.items())}
        else:
            verdict, cached = await self._judge_once(Job(post.text))

        if isinstance(verdict, Rejected):
            raise Rejected(verdict.code, verdict.message, post_id)
        warnings = [Notice("media_failed", f"`{at}`: {why}") for at, why in problems.items()]
        if not verdict.probabilities:
            if warnings:
                raise Rejected("media_failed", "; ".join(w.message for w in warnings), post_id)
            lacking = "`text`" if post.text else "`images`"
            raise Rejected(
                "unsupported",
                f"the post has only {lacking}, which {verdict.model} does not read",
                post_id,
            )
        return _result(post, post_id, verdict, cached, warnings)

    async def _judge_once(self, job: Job) -> Judged:
        key = self._key(job)
        if (judged := self._in_progress.get(key)) is None:
            judged = self._in_progress[key] = asyncio.ensure_future(self._judge(job, key))
            judged.add_done_callback(lambda _: self._in_progress.pop(key))
        else:
            metrics.CACHE.labels("shared").inc()
        return await judged

    async def _judge(self, job: Job, key: str) -> Judged:
        ready = self.model.ready
        if self._cache and (stored := await self._cache.get(key, ready.labels)):
            return stored, True
        verdict = await self.model.judge(job)
        whole = isinstance(verdict, Verdict) and verdict.probabilities and not verdict.failed_images
        # A restarted process may have loaded other weights than the key was made for.
        if self._cache and isinstance(verdict, Verdict) and whole and verdict.model == ready.model:
            await self._cache.put(key, verdict)
        return verdict, False

    def _key(self, job: Job) -> str:
        """From the media's bytes, not their URL or path: what those hold can change."""
        hashed = hashlib.sha256(ascii((self.model.ready.engine, job.text)).encode())
        for image in job.images:
            hashed.update(hashlib.sha256(image).digest())
        return hashed.hexdigest()


def _result(
    post: Post, post_id: str, verdict: Verdict, cached: bool, warnings: list[Notice]
) -> Result:
    shares = verdict.probabilities
    polar = "positive" in shares and "negative" in shares
    return Result(
        id=post_id,
        label=max(shares, key=shares.__getitem__),
        score=round(shares["positive"] - shares["negative"], 4) if polar else None,
        probabilities=shares,
        modalities=verdict.modalities,
        model=verdict.model,
        cached=cached,
        warnings=warnings,
        created_at=post.created_at,
        meta=post.meta,
    )
