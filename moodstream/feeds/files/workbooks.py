"""Excel and OpenDocument workbooks."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from datetime import date, time
from functools import partial
from itertools import islice
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from moodstream.feeds.files.entries import FileError
from moodstream.feeds.files.sparse_sheets import sparse_columns, streamed_rows
from moodstream.feeds.files.tables import (
    LINES_ABOVE_HEADER,
    Merit,
    TableRow,
    best_header,
    column_key,
    is_filler,
)

MOST_UNPACKED_BYTES = 2**30  # a sheet is read whole
EXACT_BELOW = 10**15  # a spreadsheet keeps 15 digits


class Worksheet:
    def __init__(self, file: BinaryIO, merit: Merit, wanted: str, name: str | None) -> None:
        """The sheet with that name, or the only visible one that has a header."""
        try:
            columns = _measure(file)
            book = CalamineWorkbook.from_filelike(file)
            found, starts = [], []
            for title in _titles(book, name):
                sheet = _sheet(book, file, title, columns)
                rows = islice(_rows(sheet()), LINES_ABOVE_HEADER)
                top = [(row.number, [*map(shown, row.cells)]) for row in rows]
                starts += [", ".join(filter(None, cells))[:200] for _, cells in top]
                if (at := best_header(top, merit)) is not None:
                    found.append(title)
                    self._sheet, self._above = sheet, top[at][0]
                    self.header = [cell.strip() for cell in top[at][1]]
        except PasswordError:
            raise FileError("the workbook has a password; save a copy without it") from None
        except (CalamineError, BadZipFile, zlib.error) as error:
            cause = f"it cannot be read as a workbook ({error})"
            raise FileError(f"{cause}. If it is a zip file, unpack it first") from None
        if not found:
            start = starts[0] if starts else ""
            raise FileError(f"no header row names {wanted}. The workbook starts with {start!r}")
        if len(found) > 1:
            raise FileError(f"the sheets {_listed(found)} hold posts; choose with --sheet NAME")

    def __iter__(self) -> Iterator[TableRow]:
        keys = [*map(column_key, self.header)]
        for row in _rows(self._sheet()):
            cells = [*map(shown, row.cells)]
            in_the_table = any(key and cell for key, cell in zip(keys, cells, strict=True))
            if row.number > self._above and in_the_table and not is_filler(cells, keys):
                yield row


def _measure(file: BinaryIO) -> list[int] | None:
    """Refuses a workbook that is too large, and gives `sparse_columns`."""
    columns = None
    if is_zipfile(file):
        with ZipFile(file) as parts:
            size = sum(part.file_size for part in parts.infolist() if "media/" not in part.filename)
            if size > MOST_UNPACKED_BYTES:
                limit = f"the limit of {MOST_UNPACKED_BYTES:,} bytes"
                raise FileError(f"unpacked, it is over {limit}; save it as CSV")
            columns = sparse_columns(parts)
    file.seek(0)
    return columns


def _sheet(
    book: CalamineWorkbook, file: BinaryIO, title: str, columns: list[int] | None
) -> Callable[[], Iterable[list[Any]]]:
    if columns:
        return partial(streamed_rows, file, title, columns)
    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    return sheet.iter_rows if sheet.height else list


def _titles(book: CalamineWorkbook, name: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if name is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if named := [sheet.name for sheet in sheets if sheet.name.casefold() == name.casefold()]:
        return named
    raise FileError(f"no sheet is named {name!r}; it has {_listed(book.sheet_names)}")


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:20]))


def _rows(rows: Iterable[list[Any]]) -> Iterator[TableRow]:
    for number, row in enumerate(rows, start=1):
        if any(value != "" for value in row):
            yield TableRow(number, [*map(_value, row)])


def _value(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_BELOW:
        return int(cell)
    return None if cell == "" else cell


def shown(value: Any) -> str:
    """As the same sheet saved as CSV would have it, but with dates that cannot be misread."""
    match value:
        case bool():
            return str(value).upper()
        case int() | float() if abs(value) >= EXACT_BELOW:
            return f"{value:.14E}"
        case date() | time():
            return value.isoformat()
    return "" if value is None else str(value)
