"""A model that always answers: batching, restarts, and finding the record at fault."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any, Literal

from moodstream.feeds.posts import Rejected
from moodstream.stream import metrics
from moodstream.stream.errors import StartupError
from moodstream.stream.host.protocol import Answer, Ready
from moodstream.stream.pipeline.batcher import Batcher
from moodstream.stream.pipeline.model_process import BatchFailed, ModelProcess
from moodstream.stream.settings import ScoringSettings, WorkerSettings

log = logging.getLogger(__name__)

# A process may be killed from outside, so one failure alone does not blame a record.
ATTEMPTS_ALONE = 3
RESTART_PAUSE_SECONDS = 5
# A second batch of posts is decoded and tokenised while the first is in the model.
BATCHES_AT_ONCE = {"post": 2, "video": 1}


class ModelClient:
    ready: Ready

    def __init__(
        self,
        settings: ScoringSettings,
        role: Literal["post", "video"],
        budget: float,
        cost: Callable[[Any], float],
    ) -> None:
        self._settings, self._role, self._budget, self._cost = settings, role, budget, cost
        self._process: ModelProcess | None = None
        self._loaded = False
        self._batcher = Batcher(self._answer_batch, budget, cost, BATCHES_AT_ONCE[role])
        self._places = asyncio.Semaphore(BATCHES_AT_ONCE[role])
        self._starting, self._searching = asyncio.Lock(), asyncio.Lock()

    @property
    def running(self) -> bool:
        return self._loaded and self._process is not None and self._process.running

    async def start(self) -> None:
        self._loaded = False
        if self._process:
            metrics.MODEL_RESTARTS.labels(self._role).inc()
            await self._process.stop()
        self._process = await ModelProcess.spawn(self._role)
        try:
            # No deadline: a first start downloads the backbones.
            self.ready = await self._process.ask(self._settings, seconds=None)
        except BatchFailed as error:
            await self._process.stop()
            raise StartupError(f"the {self._role} model did not load: {error}") from None
        self._loaded = True
        log.info("Model %s is ready on %s", self.ready.model, self.ready.description)

    async def started(self) -> Ready:
        """Return once the process runs. While it cannot, posts wait; none is rejected."""
        while not self.running:
            async with self._starting:
                if self.running:
                    break
                try:
                    await self.start()
                except StartupError as error:
                    # A worker outlasts a model that does not load. A command tells its user.
                    if not isinstance(self._settings, WorkerSettings):
                        raise
                    log.error("Retrying, because %s", error)
                    await asyncio.sleep(RESTART_PAUSE_SECONDS)
        return self.ready

    async def close(self) -> None:
        await self._batcher.close()
        if self._process:
            await self._process.stop()

    async def judge(self, job: object) -> Any:
        """The engine's reply. Raises Rejected if this very job makes the model fail."""
        if isinstance(reply := await self._batcher.submit(job), Rejected):
            raise reply
        return reply

    async def _answer_batch(self, jobs: list[Any]) -> list[Any]:
        async with self._places:
            if isinstance(replies := await self._attempt(jobs), list):
                return replies
        # With the process to itself, so that another batch's crash is not blamed on this one.
        async with self._searching, AsyncExitStack() as places:
            for _ in range(BATCHES_AT_ONCE[self._role]):
                await places.enter_async_context(self._places)
            return await self._search(jobs)

    async def _search(self, jobs: list[Any]) -> list[Any]:
        """Answer a batch that has failed, by halves."""
        if len(jobs) == 1:
            for _ in range(ATTEMPTS_ALONE - 1):
                if isinstance(outcome := await self._attempt(jobs), list):
                    return outcome
            return [Rejected("model_failed", f"it makes the model fail: {outcome}")]
        replies = []
        for half in (jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :]):
            outcome = await self._attempt(half)
            replies += outcome if isinstance(outcome, list) else await self._search(half)
        return replies

    async def _attempt(self, jobs: list[Any]) -> list[Any] | BatchFailed:
        await self.started()
        assert self._process is not None
        # One job of the video process may be to decode a whole clip.
        extra = self._settings.max_video_seconds if self._role == "video" else 0
        try:
            answer: Answer = await self._process.ask(
                jobs, self._settings.model_timeout_seconds + extra
            )
        except BatchFailed as error:
            log.warning("A batch of %d failed: %s", len(jobs), error)
            return error
        metrics.BATCH_SIZE.labels(self._role).observe(len(jobs))
        fill = sum(map(self._cost, jobs)) / self._budget
        metrics.BATCH_FILL.labels(self._role).observe(min(fill, 1))
        metrics.MODEL_MEMORY.labels(self._role, "gpu").set(answer.gpu_bytes)
        metrics.MODEL_MEMORY.labels(self._role, "host").set(self._process.resident_bytes)
        for stage, seconds in answer.seconds.items():
            metrics.STAGE.labels(stage).observe(seconds)
        return answer.replies
