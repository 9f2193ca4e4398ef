"""Writing a table so that the user's text stays text, in whatever opens it."""

import codecs
import csv
import io
import math
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from datetime import date, datetime
from decimal import Decimal
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, BinaryIO

from moodstream.feeds.files.workbooks import EXACT_BELOW
from moodstream.feeds.values import as_text

Rows = Iterator[list[Any]]

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
ROWS_IN_A_WORKSHEET = 1_048_575  # under the header
CHARS_IN_A_CELL = 32_767
ROWS_IN_A_GROUP = 10_000
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")


def write_csv(file: BinaryIO, header: list[str], rows: Rows, delimiter: str) -> None:
    # The byte order mark tells Excel that this is UTF-8.
    text = codecs.getwriter("utf-8-sig")(file, "replace")
    # All text is quoted: a spreadsheet may split at another delimiter than ours.
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL)
    writer.writerows(
        [_csv_cell(value, delimiter) for value in row] for row in chain([header], rows)
    )


def _csv_cell(value: str | float | None, delimiter: str) -> str:
    if isinstance(value, float):
        # Where lists are parted by semicolons, a point would be read as a mark of thousands.
        return f"{Decimal(str(value)):f}".replace(".", "," if delimiter == ";" else ".")
    text = str(value or "")
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def write_workbook(file: BinaryIO, header: list[str], rows: Rows, folder: Path) -> None:
    """Rows that a worksheet cannot hold go on to another."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    # Zipped in memory: a ZipFile that a full disk interrupts prints a traceback as it is dropped.
    cut, zipped = 0, io.BytesIO()
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        book = Workbook(zipped, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        dates = {
            date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        for number in count(1):
            if not (first := [*islice(rows, 1)]) and number > 1:
                break
            sheet = book.add_worksheet("Results" if number == 1 else f"Results {number}")
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(header) - 1, 18)  # narrower, a time shows as ####
            for at, row in enumerate(chain([header], first, islice(rows, ROWS_IN_A_WORKSHEET - 1))):
                for column, value in enumerate(row):
                    if isinstance(value, bool):
                        sheet.write_boolean(at, column, value)
                    elif _is_a_sheets_number(value):
                        sheet.write_number(at, column, value)
                    elif type(value) in dates and _is_a_sheets_date(value):
                        sheet.write_datetime(at, column, value, dates[type(value)])
                    elif text := _encodable(value):
                        cut += len(text) > CHARS_IN_A_CELL
                        sheet.write_string(at, column, text[:CHARS_IN_A_CELL])
        try:
            book.close()
        except FileCreateError as error:  # it wraps the OSError of a full disk
            raise OSError(f"the workbook could not be written: {error}") from None
    file.write(zipped.getbuffer())
    if cut:
        print(
            f"{cut:,} cells end at the {CHARS_IN_A_CELL:,} characters that Excel allows",
            file=sys.stderr,
        )


def _is_a_sheets_number(value: object) -> bool:
    if isinstance(value, int):
        return abs(value) < EXACT_BELOW  # a longer one, such as an id, would be rounded
    return isinstance(value, float) and math.isfinite(value)


def _is_a_sheets_date(value: date) -> bool:
    return value.year > 1900 and getattr(value, "tzinfo", None) is None


def write_parquet(
    file: BinaryIO, header: list[str], rows: Callable[[], Rows], types: dict[str, Any]
) -> None:
    """A column that has no Arrow type in `types` gets the one that fits all its values."""
    import pyarrow as pa
    from pyarrow import parquet

    kinds: list[set[object]] = [set() for _ in header]
    for row in rows():
        for seen, value in zip(kinds, row, strict=True):
            seen.add(_kind(value))
    fitting: dict[frozenset[object], Any] = {
        frozenset({bool}): pa.bool_(),
        frozenset({int}): pa.int64(),
        frozenset({"long"}): pa.int64(),
        frozenset({int, "long"}): pa.int64(),
        frozenset({float}): pa.float64(),
        frozenset({int, float}): pa.float64(),
        frozenset({date}): pa.date32(),
        frozenset({datetime}): pa.timestamp("us"),
        frozenset({date, datetime}): pa.timestamp("us"),
    }
    schema = pa.schema(
        (_encodable(name), types.get(name) or fitting.get(frozenset(seen - {None}), pa.string()))
        for name, seen in zip(header, kinds, strict=True)
    )
    fits = [
        _encodable if kind == pa.string() else _midnight if kind == pa.timestamp("us") else None
        for kind in schema.types
    ]
    with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        left = rows()
        while group := [*islice(left, ROWS_IN_A_GROUP)]:
            columns = [
                [None if value is None else fit(value) for value in values] if fit else values
                for fit, values in zip(fits, zip(*group, strict=True), strict=True)
            ]
            writer.write_batch(pa.record_batch(columns, schema=schema))


def _kind(value: object) -> object:
    if type(value) is int and abs(value) >= 2**53:
        return "long" if abs(value) < 2**63 else str
    return None if value is None else type(value)


def _midnight(value: date) -> datetime:
    return value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)


def _encodable(value: object) -> str:
    """Half an emoji cannot be written as UTF-8."""
    return as_text(value).encode(errors="replace").decode()
