"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from datetime import date, time
from itertools import islice
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from moodstream.feeds.files.entries import FileError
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
            _check_size(file)
            book = CalamineWorkbook.from_filelike(file)
            found, starts = [], []
            for title in _titles(book, name):
                sheet = book.get_sheet_by_name(title, load_merged_cells=False)
                rows = islice(_rows(sheet), LINES_ABOVE_HEADER)
                top = [(row.number, [*map(shown, row.cells)]) for row in rows]
                starts += [", ".join(filter(None, cells))[:200] for _, cells in top]
                if (at := best_header(top, merit)) is not None:
                    found.append(title)
                    self._sheet, self._above = sheet, top[at][0]
                    self.header = [cell.strip() for cell in top[at][1]]
        except PasswordError:
            raise FileError("the workbook has a password; save a copy without it") from None
        except (CalamineError, BadZipFile) as error:
            cause = f"it cannot be read as a workbook ({error})"
            raise FileError(f"{cause}. If it is a zip file, unpack it first") from None
        if not found:
            start = starts[0] if starts else ""
            raise FileError(f"no header row names {wanted}. The workbook starts with {start!r}")
        if len(found) > 1:
            raise FileError(f"the sheets {_listed(found)} hold posts; choose with --sheet NAME")

    def __iter__(self) -> Iterator[TableRow]:
        keys = [*map(column_key, self.header)]
        rows = (row for row in _rows(self._sheet) if row.number > self._above)
        return (row for row in rows if not is_filler([*map(shown, row.cells)], keys))


def _check_size(file: BinaryIO) -> None:
    if is_zipfile(file):
        with ZipFile(file) as parts:
            size = sum(part.file_size for part in parts.infolist() if "media/" not in part.filename)
        if size > MOST_UNPACKED_BYTES:
            limit = f"the limit of {MOST_UNPACKED_BYTES:,} bytes"
            raise FileError(f"unpacked, it is over {limit}; save it as CSV")
    file.seek(0)


def _titles(book: CalamineWorkbook, name: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if name is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if named := [sheet.name for sheet in sheets if sheet.name.casefold() == name.casefold()]:
        return named
    raise FileError(f"no sheet is named {name!r}; it has {_listed(book.sheet_names)}")


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:20]))


def _rows(sheet: CalamineSheet) -> Iterator[TableRow]:
    for number, row in enumerate(sheet.iter_rows() if sheet.height else (), start=1):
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
