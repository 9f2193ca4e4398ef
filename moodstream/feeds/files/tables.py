"""CSV and TSV as spreadsheets save them."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from operator import eq
from typing import Any, BinaryIO, NamedTuple

from moodstream.feeds.files.entries import FileError
from moodstream.feeds.files.streams import NOT_UTF8, UNDECODED

LINES_ABOVE_HEADER = 20
LONGEST_ROW_CHARS = 16 * 1024 * 1024
_NO_DELIMITER = "\x1f"

csv.field_size_limit(LONGEST_ROW_CHARS)

Merit = Callable[[list[str]], float]  # of a row's column keys, as a header


class TableRow(NamedTuple):
    number: int
    cells: list[Any]  # one for each header; in CSV, always text
    fault: str | None = None


def column_key(header: str) -> str:
    """`Created At`, `created-at` and `CREATED_AT` are one name."""
    return re.sub(r"[\s_-]+", "_", header.strip().casefold())


def best_header(rows: Sequence[tuple[int, list[str]]], merit: Merit) -> int | None:
    """Which of these numbered rows: the first that has most `merit`, if any has some."""
    keys = [[*map(column_key, cells)] for _, cells in rows]
    ranks = {
        at: (found, -rows[at][0], len(row))
        for at, row in enumerate(keys)
        if (found := merit(row)) and not _is_data(row, keys, merit)
    }
    return max(ranks, key=ranks.__getitem__, default=None)


def _is_data(row: list[str], rows: list[list[str]], merit: Merit) -> bool:
    """A column of kinds holds words such as "comment" and "image", which are headers too.

    Such a row is not the table's first, and has a number or looks like another row.
    """
    # Without the first cell, which holds a title, or nothing above a frame's index.
    filled = sum(map(bool, row[1:]))
    first, *rest = (r for r in rows if len(r) == len(row) and sum(map(bool, r[1:])) >= filled)
    if row == first or not filled:
        return False
    return any(map(str.isdecimal, row)) or any(
        merit(other) or any(a and a == b for a, b in zip(row, other, strict=True))
        for other in rest
        if other not in (row, first)
    )


def is_filler(cells: list[str], keys: list[str]) -> bool:
    """An empty row, or the header again where files were joined."""
    again = len(cells) == len(keys) and all(map(eq, map(column_key, cells), keys))
    return again or not any(map(str.strip, cells))


def is_table(start: bytes, merit: Merit) -> bool:
    """For a `.txt`, which holds either a post on each line or what a spreadsheet has saved."""
    lines = [line.decode(errors="replace").strip() for line in start.splitlines()]
    lines = [*filter(None, lines)][:LINES_ABOVE_HEADER]
    if len(lines) > 1 and all("\t" in line for line in lines):
        return True
    # A post may hold ", review,". It is unlikely to hold the names of two fields.
    return any(
        len(cells) > 1 and merit([*map(column_key, cells)]) >= (1 if delimiter == "\t" else 2)
        for line in lines
        for delimiter, cells in _splits(line)
    )


def _splits(line: str) -> Iterator[tuple[str, list[str]]]:
    for delimiter in ",;\t|":
        for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True):
            yield delimiter, [cell.strip() for cell in cells]


class Table:
    def __init__(self, file: BinaryIO, merit: Merit, wanted: str) -> None:
        self._text = io.TextIOWrapper(file, "utf-8-sig", "surrogateescape", newline="")
        self._lines = enumerate(iter(self._read_line, ""), start=1)
        self._ahead = deque(islice(self._lines, LINES_ABOVE_HEADER))
        candidates = [(number, *split) for number, line in self._ahead for split in _splits(line)]
        if (best := best_header([(number, c) for number, _, c in candidates], merit)) is None:
            start = next((line.strip()[:200] for _, line in self._ahead if line.strip()), "")
            raise FileError(f"no header row names {wanted}. The file starts with {start!r}")
        number, delimiter, self.header = candidates[best]
        if UNDECODED.search("".join(self.header)):
            raise FileError(NOT_UTF8)
        # With one column, a spreadsheet leaves its cells' commas or semicolons unquoted.
        self.delimiter = delimiter if len(self.header) > 1 else _NO_DELIMITER
        self.keys = [column_key(name) for name in self.header]
        self._ahead = deque(islice(self._ahead, number, None))

    def __iter__(self) -> Iterator[TableRow]:
        while row := self._next_row():
            cells, width = row.cells, len(self.header)
            if is_filler(cells, self.keys):
                continue
            fault = row.fault
            if any(map(str.strip, cells[width:])):
                fault = fault or "the row has more cells than the header; put its text in quotes"
            if UNDECODED.search("".join(cells)):
                fault = NOT_UTF8
            yield TableRow(row.number, (cells + [""] * width)[:width], fault)

    def _read_line(self) -> str:
        if len(line := self._text.readline(LONGEST_ROW_CHARS)) == LONGEST_ROW_CHARS:
            raise FileError(f"a line is over the limit of {LONGEST_ROW_CHARS:,} characters")
        return line

    def _next_row(self) -> TableRow | None:
        taken: list[tuple[int, str]] = []

        def lines() -> Iterator[str]:
            while line := self._ahead.popleft() if self._ahead else next(self._lines, None):
                taken.append(line)
                yield line[1]

        reader = csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader, None)
        except csv.Error:
            # A stray quote would swallow the rows after it. Take its own line as it stands.
            (number, line), *others = taken
            self._ahead.extendleft(reversed(others))
            cells = line.rstrip("\r\n").split(self.delimiter)
            whole = len(cells) == len(self.header)
            return TableRow(number, cells, None if whole else "a quote in the row is not closed")
        return None if cells is None else TableRow(taken[0][0], cells)
