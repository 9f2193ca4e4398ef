"""Results beside the user's own columns, in a table."""

import pickle
import tempfile
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

from moodstream.cli.scored_lines import WORDS, ids_of
from moodstream.feeds.events import native_reader
from moodstream.feeds.files.entries import Entry
from moodstream.feeds.files.reader import PostFile
from moodstream.feeds.limits import Limits
from moodstream.feeds.posts import ORIGIN_FIELDS, Fields, Rejected, parse_object
from moodstream.feeds.table_files import write_csv, write_parquet, write_workbook
from moodstream.feeds.values import as_text
from moodstream.stream.pipeline.in_order import Scored
from moodstream.stream.tabular import findings, titles

MOST_COLUMNS = 1000


class Sheet:
    """Rows wait on disk until the end, since only then are all the columns known."""

    def __init__(self, path: Path, limits: Limits) -> None:
        self._limits, self._folder, self._suffix = limits, path.parent, path.suffix.lower()
        self._keeps_types = self._suffix in (".xlsx", ".parquet")
        self._spool, self._count = tempfile.TemporaryFile(dir=path.parent), 0  # noqa: SIM115
        self._theirs: dict[str, None] = {}
        self._ours: dict[str, None] = {}
        self._last_native: Entry | None = None
        self._deleted: set[str] = set()

    def add(self, scored: Scored) -> None:
        entry = scored.entry
        if scored.deleted:
            self._deleted.add(scored.deleted)
        if not (scored.output or entry.cells):
            return
        theirs = (self._keeps_types and entry.values) or entry.cells or self._cells(scored)
        ours = findings(scored.output)
        if len(self._theirs) < MOST_COLUMNS:
            self._theirs |= dict.fromkeys(list(theirs)[:MOST_COLUMNS])
        self._ours |= dict.fromkeys(ours)
        pickle.dump((ids_of(scored), theirs, ours), self._spool)
        self._count += 1

    def write(self, file: BinaryIO, source: PostFile | None) -> None:
        ours = titles(self._ours, self._theirs)
        header = [*self._theirs, *ours.values()]

        def rows() -> Iterator[list[Any]]:
            self._spool.seek(0)
            for _ in range(self._count):
                ids, cells, found = pickle.load(self._spool)
                if not self._deleted.isdisjoint(ids):
                    cells, found = (
                        {k: v for k, v in row.items() if k not in WORDS} for row in (cells, found)
                    )
                yield [*map(cells.get, self._theirs), *map(found.get, ours)]

        with self._spool:
            if self._suffix == ".parquet":
                types = (source.arrow_types if source else {}) | {ours["score"]: "float64"}
                write_parquet(file, header, rows, types)
            elif self._suffix == ".xlsx":
                write_workbook(file, header, rows(), self._folder)
            else:
                delimiter = source.delimiter if source else ","
                write_csv(file, header, rows(), "\t" if self._suffix == ".tsv" else delimiter)

    def _cells(self, scored: Scored) -> Fields:
        assert scored.output is not None
        try:
            # A page gives many rows, and is parsed once.
            known = scored.entry is self._last_native
            fields = {} if known else parse_object(scored.entry.record, self._limits)
        except Rejected:
            fields = {}
        if known or native_reader(fields):
            self._last_native, names = (
                scored.entry,
                ("text", "created_at", "lang", "meta", *ORIGIN_FIELDS),
            )
            fields = {name: getattr(scored.post, name, None) for name in names}
        cell = _typed if self._keeps_types else as_text
        return {"id": scored.output.id} | {k: cell(v) for k, v in fields.items() if k != "id"}


def _typed(value: Any) -> Any:
    exact = isinstance(value, Decimal) and Decimal(str(float(value))) == value
    return float(value) if exact else value
