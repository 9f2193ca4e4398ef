"""The event loop's handle on one life of a model process."""

import asyncio
import os
import pickle
import socket
import sys
from contextlib import suppress
from typing import Any, Self

import psutil

from moodstream.stream.host.protocol import HEADER, Fault

# Each new input shape makes oneDNN keep another compiled kernel, and each thread makes glibc keep
# another heap. Unbounded, memory follows the length of a clip.
_MEMORY_BOUNDS = {
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "128",
    "LRU_CACHE_CAPACITY": "128",
    "MALLOC_ARENA_MAX": "2",
}


class BatchFailed(Exception):
    """The model process raised, died or hung on a batch."""


class ModelProcess:
    def __init__(
        self,
        process: asyncio.subprocess.Process,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self._process, self._reader, self._writer = process, reader, writer
        self._turn = asyncio.Lock()

    @classmethod
    async def spawn(cls, role: str) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            process = await asyncio.create_subprocess_exec(
                # -P: a `models` or `stream` folder where the user stands must not shadow ours.
                *(
                    sys.executable,
                    "-P",
                    "-m",
                    "moodstream.stream.host.server",
                    str(theirs.fileno()),
                ),
                role,
                env=_MEMORY_BOUNDS | os.environ,
                pass_fds=[theirs.fileno()],
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C is for the parent, which first finishes its posts
            )
        return cls(process, *await asyncio.open_connection(sock=ours))

    @property
    def running(self) -> bool:
        return self._process.returncode is None and not self._writer.is_closing()

    @property
    def resident_bytes(self) -> int:
        try:
            return int(psutil.Process(self._process.pid).memory_info().rss)
        except psutil.Error:
            return 0

    async def stop(self) -> int:
        with suppress(ProcessLookupError):
            self._process.kill()
        self._writer.transport.abort()
        return await self._process.wait()

    async def ask(self, request: object, seconds: float | None) -> Any:
        """Several may ask at once. Replies come in order, and `seconds` run from each turn."""
        body = pickle.dumps(request)
        try:
            if self._writer.is_closing():
                raise EOFError
            self._writer.writelines([HEADER.pack(len(body)), body])
            async with self._turn, asyncio.timeout(seconds):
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
