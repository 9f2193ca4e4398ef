"""Where to resume a feed: the newest place before which Kafka has everything."""

import asyncio
from collections import deque
from pathlib import Path
from typing import Generic

import msgspec

from moodstream.errors import StartupError
from moodstream.feeds.files.replacing import replacing
from moodstream.stream.ingest.feed import Place


class Cursor(Generic[Place]):
    def __init__(self, file: Path, kind: type[Place]) -> None:
        self._file = file
        self._pending: deque[tuple[Place, asyncio.Task[None] | None]] = deque()
        self.latest: Place | None = None
        if file.exists():
            try:
                self.latest = msgspec.json.decode(file.read_bytes(), type=kind)
            except ValueError as error:
                raise StartupError(f"{file} is not a cursor file of this feed: {error}") from None
        self._saved = self.latest

    def note(self, place: Place | None, sending: "asyncio.Task[None] | None") -> None:
        """Call for each event in order, with its way to Kafka if it has one."""
        self.latest = place or self.latest
        if self.latest is None:
            return
        if sending is None and self._pending and self._pending[-1][1] is None:
            self._pending.pop()
        self._pending.append((self.latest, sending))

    def save(self) -> None:
        safe = self._saved
        while self._pending and _arrived(self._pending[0][1]):
            safe = self._pending.popleft()[0]
        if safe != self._saved:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._file) as file:
                file.write(msgspec.json.encode(safe))
            self._saved = safe


def _arrived(sending: "asyncio.Task[None] | None") -> bool:
    return sending is None or (sending.done() and not (sending.cancelled() or sending.exception()))
