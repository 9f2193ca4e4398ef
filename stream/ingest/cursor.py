"""Where to resume a feed: the newest event before which Kafka has everything."""

import asyncio
from collections import deque
from pathlib import Path

import msgspec

from moodstream.feeds.files.replacing import replacing
from moodstream.stream.errors import StartupError


class _Saved(msgspec.Struct):
    cursor: int
    version: int = 1


class Cursor:
    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._pending: deque[tuple[int, asyncio.Task[None] | None]] = deque()
        self._saved = self.latest = None
        if file and file.exists():
            try:
                self._saved = self.latest = msgspec.json.decode(
                    file.read_bytes(), type=_Saved
                ).cursor
            except msgspec.DecodeError as error:
                raise StartupError(f"{file} is not a cursor file: {error}") from None

    def note(self, cursor: int | None, sending: "asyncio.Task[None] | None") -> None:
        """Call for each event in order, with its way to Kafka if it has one."""
        self.latest = cursor or self.latest
        if self.latest is None:
            return
        if sending is None and self._pending and self._pending[-1][1] is None:
            self._pending.pop()
        self._pending.append((self.latest, sending))

    def save(self) -> None:
        safe = self._saved
        while self._pending and _arrived(self._pending[0][1]):
            safe = self._pending.popleft()[0]
        if self._file and safe is not None and safe != self._saved:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._file) as file:
                file.write(msgspec.json.encode(_Saved(safe)))
            self._saved = safe


def _arrived(sending: "asyncio.Task[None] | None") -> bool:
    return sending is None or (sending.done() and not (sending.cancelled() or sending.exception()))
