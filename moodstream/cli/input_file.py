"""The file that `score` and `publish` read."""

import asyncio
import os
import stat
import sys
import threading
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path
from typing import Annotated, TextIO

import typer

from moodstream.errors import StartupError
from moodstream.feeds.files.entries import Entry
from moodstream.feeds.files.reader import Format, PostFile
from moodstream.feeds.limits import Limits
from moodstream.feeds.posts import TARGET_CHARS
from moodstream.stream.in_flight import BYTES_IN_FLIGHT

ENTRIES_READ_AHEAD = 1024
FILE_HELP = (
    "JSON, CSV, TSV or text, also as .gz or .zst; Excel or Parquet; an image or a video; "
    "or - for input."
)
FormatOption = Annotated[
    Format | None, typer.Option("--format", help="If the file's name does not say; csv covers TSV.")
]
ColumnsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="FIELD=HEADER",
        help="Such as text=Tweet, or a path such as text=record.text. Repeatable.",
    ),
]
RecordsOption = Annotated[
    str | None,
    typer.Option(metavar="PATH", help="Where the posts are in nested JSON, such as data.items."),
]
EncodingOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="If not UTF-8 or marked UTF-16, such as windows-1252."),
]
SheetOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="If several of a workbook's sheets hold posts.")
]
AboutOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="What every post is about, even unnamed. Repeatable."),
]


class InputFile:
    def __init__(
        self,
        name: str,
        limits: Limits,
        form: Format | None = None,
        columns: Sequence[str] | None = None,
        records: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        about: Sequence[str] | None = None,
    ) -> None:
        """`-` is standard input, whose media paths are relative to the working folder."""
        self.folder = Path() if name == "-" else Path(name).parent
        if name == "-" and form in ("image", "video"):
            raise StartupError("give an image or a video as a file, not on standard input")
        if not all("=" in column for column in columns or ()):
            raise StartupError("--column takes FIELD=HEADER, such as text=Tweet")
        if not all(0 < len(given.strip()) <= TARGET_CHARS for given in about or ()):
            raise StartupError(f"--about takes a name of up to {TARGET_CHARS} characters")
        chosen = dict(column.split("=", 1) for column in columns or ())
        try:
            # Not sys.stdin: the interpreter cannot exit while a thread holds its lock.
            file = open(sys.stdin.fileno() if name == "-" else name, "rb")  # noqa: PTH123, SIM115
        except OSError as error:
            raise StartupError(f"{name} cannot be read: {error.strerror}") from None
        self._status = os.fstat(file.fileno())
        self.file = PostFile(
            file,
            name,
            limits,
            form,
            chosen,
            records=records,
            encoding=encoding,
            sheet=sheet,
            about=about or (),
        )

    def is_the_file(self, output: Path | TextIO) -> bool:
        """Under any name, and also where the shell has opened it."""
        try:
            other = os.stat(output if isinstance(output, Path) else output.fileno())  # noqa: PTH116
        except OSError:
            return False
        return stat.S_ISREG(other.st_mode) and os.path.samestat(self._status, other)

    def posts(self) -> AsyncIterator[Entry]:
        """Its entries, or one FileError if no post is among them."""
        return self._read(self.file.posts())

    def entries(self) -> AsyncIterator[Entry]:
        return self._read(iter(self.file))

    async def _read(self, entries: Iterator[Entry]) -> AsyncIterator[Entry]:
        """Read in a thread, so that a pipe that pauses never holds up posts already read."""
        ahead = _ReadAhead()
        threading.Thread(target=ahead.fill, args=[entries], daemon=True).start()
        while True:
            for found in await ahead.take():
                if isinstance(found, Exception):
                    raise found
                if found is None:
                    return
                yield found


class _ReadAhead:
    """Hands over all that has been read at once: waking the loop costs more than a row does."""

    def __init__(self) -> None:
        self._loop, self._filled = asyncio.get_running_loop(), asyncio.Event()
        self._room = threading.Condition()
        self._found: list[Entry | Exception | None] = []
        self._bytes = 0

    def fill(self, entries: Iterator[Entry]) -> None:
        ending = None
        try:
            for entry in entries:
                self._put(entry, len(entry.record))
        except Exception as error:
            ending = error
        if not self._loop.is_closed():
            self._put(ending, 0)

    def _put(self, found: Entry | Exception | None, size: int) -> None:
        with self._room:
            while len(self._found) >= ENTRIES_READ_AHEAD or self._bytes > BYTES_IN_FLIGHT // 4:
                self._room.wait()
            if not self._found:
                self._loop.call_soon_threadsafe(self._filled.set)
            self._found.append(found)
            self._bytes += size

    async def take(self) -> list[Entry | Exception | None]:
        await self._filled.wait()
        self._filled.clear()
        with self._room:
            found, self._found, self._bytes = self._found, [], 0
            self._room.notify()
        return found
