"""The event loop's handle on one model process."""

import asyncio
import pickle
import socket
import sys
from contextlib import suppress
from typing import Any

from stream.errors import StartupError
from stream.scoring.protocol import HEADER, Answer, Fault, Ready
from stream.settings import ScoringSettings


class BatchFailed(Exception):
    """The model process raised, died or hung on a batch."""


class ModelProcess:
    def __init__(self, settings: ScoringSettings, role: str) -> None:
        self._settings, self._role = settings, role
        self._process: asyncio.subprocess.Process | None = None
        self._loaded = False

    @property
    def running(self) -> bool:
        return self._loaded and self._process is not None and self._process.returncode is None

    async def start(self) -> Ready:
        await self.stop()
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = await asyncio.create_subprocess_exec(
                # -P: a `models` or `stream` folder where the user stands must not shadow ours.
                *(sys.executable, "-P", "-m", "stream.scoring.model_server", str(theirs.fileno())),
                self._role,
                pass_fds=[theirs.fileno()],
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C is for the parent, which first finishes its posts
            )
        self._reader, self._writer = await asyncio.open_connection(sock=ours)
        try:
            # No deadline: a first start downloads the backbones.
            ready = await self._exchange(self._settings, seconds=None)
        except BatchFailed as error:
            await self.stop()
            raise StartupError(f"the {self._role} model did not load: {error}") from None
        self._loaded = True
        return ready

    async def answer(self, jobs: list[Any]) -> Answer:
        # One job of the video process may be to decode a whole clip.
        extra = self._settings.max_video_seconds if self._role == "video" else 0
        return await self._exchange(jobs, self._settings.model_timeout_seconds + extra)

    async def stop(self) -> int | None:
        self._loaded = False
        if (process := self._process) is None:
            return None
        with suppress(ProcessLookupError):
            process.kill()
        if hasattr(self, "_writer"):
            self._writer.transport.abort()
        return await process.wait()

    async def _exchange(self, request: object, seconds: float | None) -> Any:
        body = pickle.dumps(request)
        try:
            async with asyncio.timeout(seconds):
                self._writer.write(HEADER.pack(len(body)) + body)
                (size,) = HEADER.unpack(await self._reader.readexactly(HEADER.size))
                reply = pickle.loads(await self._reader.readexactly(size))
        except TimeoutError:
            await self.stop()
            raise BatchFailed(f"the model process gave no answer in {seconds:g} s") from None
        except (EOFError, ConnectionError):
            raise BatchFailed(f"the model process ended with status {await self.stop()}") from None
        if isinstance(reply, Fault):
            raise BatchFailed(reply.message)
        return reply
