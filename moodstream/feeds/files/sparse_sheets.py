"""Worksheets with a cell far outside their table.

Calamine holds a sheet as a full grid, 32 bytes a cell, out to the last cell that is used.
"""

import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from functools import reduce
from typing import Any, BinaryIO
from zipfile import ZipFile

MOST_EMPTY_CELLS = 2_000_000
_CHUNK_BYTES = 1 << 22
_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Z]{1,3})(\d{1,7})["']""")


def sparse_columns(parts: ZipFile) -> list[int] | None:
    """The columns that an xlsx file uses, if the grid of one of its sheets is mostly empty."""
    used, is_sparse = set[int](), False
    for name in parts.namelist():
        if "worksheets/" in name and name.endswith(".xml"):
            letters, last_row, cells, left = set[bytes](), 0, 0, b""
            with parts.open(name) as sheet:
                while chunk := sheet.read(_CHUNK_BYTES):
                    found, left = _CELL.findall(left + chunk), chunk[-200:]
                    letters.update(column for column, _ in found)
                    last_row = max([last_row, *map(int, {row for _, row in found})])
                    cells += len(found)
            used |= (columns := {*map(_column_number, letters)})
            is_sparse |= last_row * max(columns, default=0) > 4 * cells + MOST_EMPTY_CELLS
    return sorted(used) if is_sparse else None


def streamed_rows(file: BinaryIO, title: str, columns: list[int]) -> Iterator[list[Any]]:
    """Each row's cells in those columns. It is ten times slower than Calamine."""
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # of styles and charts that it does not know
        sheet = load_workbook(file, read_only=True, data_only=True, keep_links=False)[title]
    sheet.reset_dimensions()
    for row in sheet.iter_rows(values_only=True):
        yield [_as_calamine(row[at - 1]) if at <= len(row) else "" for at in columns] if row else []


def _as_calamine(value: Any) -> Any:
    from openpyxl.utils.escape import unescape

    if isinstance(value, datetime) and value.time() == time.min:
        return value.date()
    return unescape(value) if isinstance(value, str) else "" if value is None else value


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)
