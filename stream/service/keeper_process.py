"""The worker's handle on the store's process, which it starts again whenever that ends or hangs."""

import asyncio
import logging
import pickle
import sys
from contextlib import suppress

from moodstream.feeds.terms import Terms
from moodstream.stream.host.protocol import HEADER
from moodstream.stream.settings import WorkerSettings

log = logging.getLogger(__name__)

RESTART_SECONDS, ASK_SECONDS, SILENT_SECONDS, STOP_SECONDS = 3, 10, 120, 8
SCRAPE_SECONDS = 3
_DOWN = b"# TYPE moodstream_store_up gauge\nmoodstream_store_up 0.0\n"


class KeeperProcess:
    def __init__(self, settings: WorkerSettings, terms: Terms) -> None:
        self._settings, self._terms = settings, terms
        self._process: asyncio.subprocess.Process | None = None
        self._answer: asyncio.Future[bytes] | None = None

    async def run(self) -> None:
        while True:
            self._answer, self._process = (
                None,
                await asyncio.create_subprocess_exec(
                    *(sys.executable, "-P", "-m", "moodstream.stream.storing.keeper"),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    start_new_session=True,  # Ctrl-C is for the worker, which stops this last
                ),
            )
            self._send((self._settings, self._terms.listing))
            with suppress(TimeoutError, EOFError):
                while True:
                    await asyncio.wait_for(self._ask(), SILENT_SECONDS)
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._process.wait(), ASK_SECONDS)
            with suppress(ProcessLookupError):
                self._process.kill()
            log.error("The store's process ended with status %d", await self._process.wait())
            await asyncio.sleep(RESTART_SECONDS)

    async def stop(self) -> None:
        if self._process:
            with suppress(ProcessLookupError, TimeoutError):
                self._process.terminate()
                await asyncio.wait_for(self._process.wait(), STOP_SECONDS)

    def watch(self, terms: Terms) -> None:
        if terms is not self._terms:
            self._terms = terms
            self._send(terms.listing)

    async def metrics(self) -> bytes:
        with suppress(TimeoutError, EOFError):
            return await asyncio.wait_for(self._ask(), SCRAPE_SECONDS)
        return _DOWN

    async def _ask(self) -> bytes:
        """One question at a time, whose answer all who ask meanwhile share."""
        if self._answer is None or self._answer.done():
            self._send(None)
            self._answer = asyncio.ensure_future(self._read())
        if not (text := await asyncio.shield(self._answer)):
            raise EOFError
        return text

    async def _read(self) -> bytes:
        with suppress(EOFError, OSError):
            if output := self._process and self._process.stdout:
                (size,) = HEADER.unpack(await output.readexactly(HEADER.size))
                return await output.readexactly(size)
        return b""

    def _send(self, message: object) -> None:
        if self._process and (pipe := self._process.stdin) and not pipe.is_closing():
            pipe.write(pickle.dumps(message))
