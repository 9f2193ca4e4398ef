"""CSV and TSV as spreadsheets save them."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import BinaryIO, NamedTuple

from moodstream.feeds.files.entries import FileError
from moodstream.feeds.files.lines import NOT_UTF8

LINES_ABOVE_HEADER = 20
LONGEST_ROW_CHARS = 16 * 1024 * 1024
_UNDECODED = re.compile("[\udc80-\udcff]")
_NO_DELIMITER = "\x1f"

csv.field_size_limit(LONGEST_ROW_CHARS)


class TableRow(NamedTuple):
    number: int
    cells: list[str]  # one for each header
    fault: str | None = None


def column_key(header: str) -> str:
    """`Created At`, `created-at` and `CREATED_AT` are one name."""
    return re.sub(r"[\s_-]+", "_", header.strip().casefold())


class Table:
    def __init__(self, file: BinaryIO, merit: Callable[[list[str]], float], wanted: str) -> None:
        """The header is the first line whose column keys have most `merit`, if any has some."""
        self._text = io.TextIOWrapper(file, "utf-8-sig", "surrogateescape", newline="")
        self._lines = enumerate(iter(self._read_line, ""), start=1)
        self._ahead = deque(islice(self._lines, LINES_ABOVE_HEADER))
        candidates = [
            (number, delimiter, [cell.strip() for cell in cells])
            for number, line in self._ahead
            for delimiter in ",;\t|"
            for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        ]
        ranks = [(merit([*map(column_key, c)]), -number, len(c)) for number, _, c in candidates]
        if not ranks or max(ranks)[0] <= 0:
            start = next((line.strip()[:200] for _, line in self._ahead if line.strip()), "")
            raise FileError(f"no header row names {wanted}. The file starts with {start!r}")
        number, delimiter, self.header = candidates[ranks.index(max(ranks))]
        if _UNDECODED.search("".join(self.header)):
            raise FileError(NOT_UTF8)
        # With one column, a spreadsheet leaves its cells' commas or semicolons unquoted.
        self.delimiter = delimiter if len(self.header) > 1 else _NO_DELIMITER
        self.keys = [column_key(name) for name in self.header]
        self._ahead = deque(islice(self._ahead, number, None))

    def __iter__(self) -> Iterator[TableRow]:
        while row := self._next_row():
            cells, width = row.cells, len(self.header)
            if not any(map(str.strip, cells)) or [*map(column_key, cells)] == self.keys:
                continue  # an empty row, or the header again where files were joined
            fault = row.fault
            if any(map(str.strip, cells[width:])):
                fault = fault or "the row has more cells than the header; put its text in quotes"
            if _UNDECODED.search("".join(cells)):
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
