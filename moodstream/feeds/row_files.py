"""Stored posts as JSON Lines, CSV, TSV, xlsx or Parquet."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from moodstream.errors import StartupError
from moodstream.feeds.files.replacing import replacing
from moodstream.feeds.posts import to_json
from moodstream.feeds.table_files import SUFFIXES, write_csv, write_parquet, write_workbook
from moodstream.feeds.values import as_text

ROW_SUFFIXES = (".jsonl", ".ndjson", *SUFFIXES)
Row = dict[str, Any]


def check_output(output: Path, suffixes: Sequence[str]) -> str:
    if (suffix := output.suffix.lower()) not in suffixes:
        raise StartupError(f"--output must end in one of {', '.join(suffixes)}")
    if output.is_dir() or not output.parent.is_dir():
        raise StartupError(f"--output {output} must be a file in a folder that exists")
    return suffix


def write_rows(output: Path, header: list[str], rows: Iterable[Row]) -> int:
    suffix, count = output.suffix.lower(), 0

    def cells() -> Iterator[list[Any]]:
        nonlocal count
        for count, row in enumerate(rows, start=1):  # noqa: B007
            yield [_cell(row[name], suffix) for name in header]

    with replacing(output) as file:
        if suffix not in SUFFIXES:
            for count, row in enumerate(rows, start=1):  # noqa: B007
                file.write(to_json(row) + b"\n")
        elif suffix == ".xlsx":
            write_workbook(file, header, cells(), output.parent)
        elif suffix == ".parquet":
            _write_parquet(file, header, cells(), output.parent)
        else:
            write_csv(file, header, cells(), "\t" if suffix == ".tsv" else ",")
    return count


def _cell(value: Any, suffix: str) -> Any:
    if suffix == ".parquet" or value is None or isinstance(value, str | float):
        return value
    if isinstance(value, list):
        return " | ".join(f"{v['term']}: {v['label']}" if isinstance(v, dict) else v for v in value)
    if suffix == ".xlsx":  # a sheet's times have no zone
        return value.replace(tzinfo=None) if isinstance(value, datetime) else value
    return as_text(value)


def _write_parquet(file: Any, header: list[str], rows: Iterator[list[Any]], folder: Path) -> None:
    import pyarrow as pa

    def again() -> Iterator[list[Any]]:
        spool.seek(0)
        return (pickle.load(spool) for _ in range(count))

    types = {
        "time": pa.timestamp("ms", "UTC"),
        "categories": pa.list_(pa.string()),
        "reach": pa.int64(),
    }
    types |= {"targets": pa.list_(pa.struct({"term": pa.string(), "label": pa.string()}))}
    types |= dict.fromkeys(("score", "promotion"), pa.float64()) | dict.fromkeys(
        ("corrected", "deleted"), pa.bool_()
    )
    with tempfile.TemporaryFile(dir=folder) as spool:
        count = sum(pickle.dump(row, spool) is None for row in rows)  # type: ignore[func-returns-value]
        write_parquet(file, header, again, types)
