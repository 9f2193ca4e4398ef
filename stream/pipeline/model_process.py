"""The event loop's handle on one life of a model process."""

import asyncio
import os
import pickle
import socket
import sys
from contextlib import suppress
from itertools import count
from typing import Any, Self

import psutil

from moodstream.stream.host.protocol import HEADER, Fault, Progress

# Each new input shape makes oneDNN keep another compiled kernel, and each thread makes glibc keep
# another heap. Unbounded, memory follows the length of a clip.
_MEMORY_BOUNDS = {
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "128",
    "LRU_CACHE_CAPACITY": "128",
    "MALLOC_ARENA_MAX": "2",
}
# A process that uses less of one core than this is not starved, but stuck.
IDLE_SHARE = 0.01


class RequestFailed(Exception):
    """The model raised on a request."""


class ProcessLost(RequestFailed):
    """Its process died or hung, and every request in it failed with it."""


class ModelProcess:
    def __init__(
        self,
        process: asyncio.subprocess.Process,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self._process, self._writer, self._numbers = process, writer, count()
        self._inboxes: dict[int, asyncio.Queue[object]] = {}
        self._listening = asyncio.create_task(self._listen(reader))

    @classmethod
    async def spawn(cls, role: str) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            process = await asyncio.create_subprocess_exec(
                # -P: no file where the user stands may stand in for a library.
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
        await asyncio.wait([self._listening])
        return await self._process.wait()

    async def ask(self, request: object, seconds: float | None) -> Any:
        """Several may ask at once. The process is ended if it is silent on one for `seconds`."""
        body = pickle.dumps((number := next(self._numbers), request))
        inbox = self._inboxes[number] = asyncio.Queue()
        reply: object = Progress() if self.running else None
        try:
            if reply:
                self._writer.writelines([HEADER.pack(len(body)), body])
            while isinstance(reply, Progress):
                reply = await self._next_reply(inbox, seconds)
        except TimeoutError:
            await self.stop()
            raise ProcessLost(f"the model process gave no answer in {seconds:g} s") from None
        finally:
            del self._inboxes[number]
        if reply is None:
            raise ProcessLost(f"the model process ended with status {await self.stop()}")
        if isinstance(reply, Fault):
            raise RequestFailed(reply.message)
        return reply

    async def _next_reply(self, inbox: asyncio.Queue[object], seconds: float | None) -> object:
        """On a busy machine, the time that the process spends waiting for a core is not counted."""
        first = last = self._cpu_seconds
        while True:
            try:
                async with asyncio.timeout(seconds):
                    return await inbox.get()
            except TimeoutError:
                assert seconds is not None
                before, last = last, self._cpu_seconds
                if last - before < IDLE_SHARE * seconds or last - first >= seconds:
                    raise

    @property
    def _cpu_seconds(self) -> float:
        try:
            return float(sum(psutil.Process(self._process.pid).cpu_times()[:2]))
        except psutil.Error:
            return 0

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        try:
            with suppress(EOFError, ConnectionError):
                while True:
                    (size,) = HEADER.unpack(await reader.readexactly(HEADER.size))
                    number, reply = pickle.loads(await reader.readexactly(size))
                    if number in self._inboxes:
                        self._inboxes[number].put_nowait(reply)
        finally:
            self._writer.transport.abort()
            for inbox in self._inboxes.values():
                inbox.put_nowait(None)
