"""A model that always answers: batching, restarts, and finding the record at fault."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, Literal

from feeds.posts import Rejected
from stream import metrics
from stream.errors import StartupError
from stream.scoring.batcher import Batcher
from stream.scoring.model_process import BatchFailed, ModelProcess
from stream.scoring.protocol import Ready
from stream.settings import ScoringSettings, WorkerSettings

log = logging.getLogger(__name__)

# A process may be killed from outside, so one failure alone does not blame a record.
ATTEMPTS_ALONE = 3
RESTART_PAUSE_SECONDS = 5


class ModelWorker:
    ready: Ready

    def __init__(
        self,
        settings: ScoringSettings,
        role: Literal["post", "video"],
        budget: float,
        cost: Callable[[Any], float],
    ) -> None:
        self._process, self._role = ModelProcess(settings, role), role
        self._batcher = Batcher(self._answer_batch, budget, cost)
        self._starting = asyncio.Lock()
        # A worker outlasts a model that does not load. A command tells its user at once.
        self._insists = isinstance(settings, WorkerSettings)

    @property
    def running(self) -> bool:
        return self._process.running

    async def start(self) -> None:
        self.ready = await self._process.start()
        log.info("Model %s is ready on %s", self.ready.model, self.ready.description)

    async def started(self) -> Ready:
        """Return once the process runs. While it cannot, posts wait; none is rejected."""
        while not self.running:
            async with self._starting:
                if self.running:
                    break
                if hasattr(self, "ready"):
                    metrics.MODEL_RESTARTS.labels(self._role).inc()
                try:
                    await self.start()
                except StartupError as error:
                    if not self._insists:
                        raise
                    log.error("Retrying, because %s", error)
                    await asyncio.sleep(RESTART_PAUSE_SECONDS)
        return self.ready

    async def close(self) -> None:
        await self._batcher.close()
        await self._process.stop()

    async def judge(self, job: object) -> Any:
        """The engine's reply. Raises Rejected if this very job makes the model fail."""
        if isinstance(reply := await self._batcher.submit(job), Rejected):
            raise reply
        return reply

    async def _answer_batch(self, jobs: list[Any]) -> list[Any]:
        for _ in range(1 if len(jobs) > 1 else ATTEMPTS_ALONE):
            await self.started()
            try:
                answer = await self._process.answer(jobs)
            except BatchFailed as error:
                log.warning("A batch of %d failed: %s", len(jobs), error)
                cause = str(error)
            else:
                metrics.BATCH_SIZE.labels(self._role).observe(len(jobs))
                for stage, seconds in answer.seconds.items():
                    metrics.STAGE.labels(stage).observe(seconds)
                return answer.replies
        if len(jobs) == 1:
            return [Rejected("model_failed", f"it makes the model fail: {cause}")]
        half = len(jobs) // 2
        return await self._answer_batch(jobs[:half]) + await self._answer_batch(jobs[half:])
