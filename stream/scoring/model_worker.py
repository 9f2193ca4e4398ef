"""A model that always answers: batching, restarts, and finding the record at fault."""

import asyncio
import logging

from feeds.posts import Rejected
from stream import metrics
from stream.errors import StartupError
from stream.scoring.batcher import Batcher
from stream.scoring.model_process import BatchFailed, ModelProcess
from stream.scoring.protocol import Job, Ready, Verdict
from stream.settings import ScoringSettings

log = logging.getLogger(__name__)

# A process may be killed from outside, so one failure alone does not blame a record.
ATTEMPTS_ALONE = 3
# What an image or a long text costs in short posts, so that no batch runs for long.
POSTS_PER_IMAGE = 16
CHARS_PER_POST = 400
RESTART_PAUSE_SECONDS = 5


class ModelWorker:
    ready: Ready

    def __init__(self, settings: ScoringSettings) -> None:
        self._process = ModelProcess(settings)
        self._batcher = Batcher(self._answer_batch, settings.batch_size, _cost)
        self._starting = asyncio.Lock()

    @property
    def running(self) -> bool:
        return self._process.running

    async def start(self) -> None:
        self.ready = await self._process.start()
        log.info("Model %s is ready on %s", self.ready.model, self.ready.description)

    async def close(self) -> None:
        await self._batcher.close()
        await self._process.stop()

    async def judge(self, job: Job) -> Verdict | Rejected:
        return await self._batcher.submit(job)

    async def revive(self) -> None:
        """Return once the process runs. While it cannot, posts wait; none is rejected."""
        async with self._starting:
            while not self.running:
                metrics.MODEL_RESTARTS.inc()
                try:
                    await self.start()
                except StartupError as error:
                    log.error("Retrying, because %s", error)
                    await asyncio.sleep(RESTART_PAUSE_SECONDS)

    async def _answer_batch(self, jobs: list[Job]) -> list[Verdict | Rejected]:
        for _ in range(1 if len(jobs) > 1 else ATTEMPTS_ALONE):
            await self.revive()
            try:
                answer = await self._process.answer(jobs)
            except BatchFailed as error:
                log.warning("A batch of %d failed: %s", len(jobs), error)
                cause = str(error)
            else:
                metrics.BATCH_SIZE.observe(len(jobs))
                for stage, seconds in answer.seconds.items():
                    metrics.STAGE.labels(stage).observe(seconds)
                return list(answer.verdicts)
        if len(jobs) == 1:
            return [await self._salvage(jobs[0], cause)]
        half = len(jobs) // 2
        return await self._answer_batch(jobs[:half]) + await self._answer_batch(jobs[half:])

    async def _salvage(self, job: Job, cause: str) -> Verdict | Rejected:
        """Decoders are the likely culprits, so try the text without its images."""
        if not (job.text and job.images):
            return Rejected("model_failed", f"this post makes the model fail: {cause}")
        (verdict,) = await self._answer_batch([Job(job.text)])
        if isinstance(verdict, Verdict):
            verdict.failed_images = dict.fromkeys(range(len(job.images)), cause)
        return verdict


def _cost(job: Job) -> float:
    return max(len(job.text or "") / CHARS_PER_POST, 1) + POSTS_PER_IMAGE * len(job.images)
