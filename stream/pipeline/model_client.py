"""A model that always answers: batching, restarts, and finding the record at fault."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from moodstream.errors import ModelCrashed, StartupError
from moodstream.feeds.posts import Rejected
from moodstream.stream import metrics
from moodstream.stream.host.protocol import Answer, Deferred, ExpectPictures, Ready, Request, Role
from moodstream.stream.pipeline.batcher import Batcher
from moodstream.stream.pipeline.model_process import ModelProcess, ProcessLost, RequestFailed
from moodstream.stream.settings import ScoringSettings, WorkerSettings

log = logging.getLogger(__name__)

RESTART_PAUSE_SECONDS = 5
# A second batch of posts is decoded and tokenised while the first is in the model.
BATCHES_AT_ONCE = {"post": 2, "video": 1}
# Costly posts share the cores with the batches in small turns, so the others never wait for long.
LONE_JOBS_AT_ONCE = {"post": 16, "video": 0}
# A process may be killed from outside, so one failure does not blame a record.
ATTEMPTS_IN_ISOLATION = 2


class ModelClient:
    ready: Ready

    def __init__(
        self, settings: ScoringSettings, role: Role, budget: float, cost: Callable[[Any], float]
    ) -> None:
        self._settings, self._role, self._budget, self._cost = settings, role, budget, cost
        self._process: ModelProcess | None = None
        self._loaded = False
        # A worker is ready only with all loaded. A command or a program may never meet a picture.
        self._wants_pictures = role == "post" and isinstance(settings, WorkerSettings)
        self._has_pictures = False
        self._batcher = Batcher(self._answer_batch, budget, cost, BATCHES_AT_ONCE[role])
        self._place_count = BATCHES_AT_ONCE[role] + LONE_JOBS_AT_ONCE[role]
        self._places = asyncio.Semaphore(self._place_count)
        self._lone_jobs = asyncio.Semaphore(max(LONE_JOBS_AT_ONCE[role], 1))
        self._starting, self._isolating = asyncio.Lock(), asyncio.Lock()
        self.requests_in_progress = 0

    @property
    def running(self) -> bool:
        return self._loaded and self._process is not None and self._process.running

    async def start(self) -> None:
        self._loaded = self._has_pictures = False
        if self._process:
            metrics.MODEL_RESTARTS.labels(self._role).inc()
            await self._process.stop()
        self._process = await ModelProcess.spawn(self._role)
        self.ready = await self._load(self._settings)
        if self._wants_pictures:
            await self._load_pictures()
        self._loaded = True
        log.info("Model %s is ready on %s", self.ready.model, self.ready.description)

    async def reads_images(self) -> bool:
        """If it does, this returns once it can."""
        self._wants_pictures = True
        await self.started()
        if not self._has_pictures:
            async with self._starting:
                if self.running and not self._has_pictures:
                    await self._load_pictures()
        return self.ready.reads_images

    async def _load_pictures(self) -> None:
        await self._load(ExpectPictures())
        self._has_pictures = True

    async def _load(self, message: object) -> Ready:
        assert self._process is not None
        try:
            # No deadline: a first start downloads the backbones.
            return await self._process.ask(message, seconds=None)
        except RequestFailed as error:
            await self._process.stop()
            kind = ModelCrashed if isinstance(error, ProcessLost) else StartupError
            raise kind(f"the {self._role} model did not load: {error}") from None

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
        reply = await self._batcher.submit(job)
        if isinstance(reply, RequestFailed):
            (reply,) = await self._answer_batch([job])
        if isinstance(reply, Deferred):
            reply = await self._answer_costly(job)
        for _ in range(ATTEMPTS_IN_ISOLATION):
            if isinstance(reply, RequestFailed):
                # With the process to itself, so that another job's crash is not blamed on it.
                async with self._isolated():
                    (reply,) = await self._attempt(Request([job], alone=True))
        if isinstance(reply, RequestFailed):
            raise Rejected("model_failed", f"it makes the model fail: {reply}")
        return reply

    async def _answer_costly(self, job: object) -> Any:
        """It too gets a second try before isolation, in which all other posts would wait for it."""
        async with self._lone_jobs, self._places:
            (reply,) = await self._attempt(request := Request([job], alone=True))
            if isinstance(reply, RequestFailed):
                (reply,) = await self._attempt(request)
        return reply

    @asynccontextmanager
    async def _isolated(self) -> AsyncIterator[None]:
        async with self._isolating, AsyncExitStack() as places:
            for _ in range(self._place_count):
                await places.enter_async_context(self._places)
            yield

    async def _answer_batch(self, jobs: list[Any]) -> list[Any]:
        async with self._places:
            return await self._attempt(Request(jobs, alone=False))

    async def _attempt(self, request: Request) -> list[Any]:
        """A reply for each job, or the same RequestFailed for all."""
        await self.started()
        process, jobs = self._process, request.jobs
        assert process is not None
        # One job of the video process may be to decode a whole clip.
        extra = self._settings.max_video_seconds if self._role == "video" else 0
        self.requests_in_progress += 1
        try:
            answer: Answer = await process.ask(
                request, self._settings.model_timeout_seconds + extra
            )
        except RequestFailed as error:
            log.warning("A batch of %d failed: %s", len(jobs), error)
            return [error.with_traceback(None)] * len(jobs)
        finally:
            self.requests_in_progress -= 1
        metrics.BATCH_SIZE.labels(self._role).observe(len(jobs))
        fill = sum(map(self._cost, jobs)) / self._budget
        metrics.BATCH_FILL.labels(self._role).observe(min(fill, 1))
        metrics.MODEL_MEMORY.labels(self._role, "gpu").set(answer.gpu_bytes)
        metrics.MODEL_MEMORY.labels(self._role, "host").set(process.resident_bytes)
        for stage, seconds in answer.seconds.items():
            metrics.STAGE.labels(stage).observe(seconds)
        return answer.replies
