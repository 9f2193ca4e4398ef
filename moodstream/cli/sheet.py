"""Results beside the user's own columns, in a file that a spreadsheet opens as it is."""

import codecs
import csv
import json
import re
import tempfile
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO, get_args

from moodstream.feeds.events import native_reader
from moodstream.feeds.limits import Limits
from moodstream.feeds.posts import Rejected, parse_object, to_json
from moodstream.models.post.spec import TagName
from moodstream.stream.pipeline.in_order import Scored
from moodstream.stream.records import Failure, VideoResult

MOST_COLUMNS = 1000
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
_LAST = ("modalities", "terms", "targets", "intensity", "transcript", "warnings", "error")


class Sheet:
    """Rows wait on disk until the end, since only then are all the columns known."""

    def __init__(self, folder: Path, limits: Limits) -> None:
        self._limits = limits
        self._rows = tempfile.TemporaryFile("w+", dir=folder)  # noqa: SIM115
        self._theirs: dict[str, None] = {}
        self._ours: dict[str, None] = dict.fromkeys(("label", "score", "warnings", "error"))

    def add(self, scored: Scored) -> None:
        theirs, ours = scored.entry.cells or self._cells(scored), _findings(scored)
        if len(self._theirs) < MOST_COLUMNS:
            self._theirs |= dict.fromkeys(list(theirs)[:MOST_COLUMNS])
        self._ours |= dict.fromkeys(ours)
        self._rows.write(json.dumps([theirs, ours]) + "\n")

    def write(self, file: BinaryIO, delimiter: str) -> None:
        ours = [name for name in self._ours if name not in _LAST]
        ours += [name for name in _LAST if name in self._ours]
        taken, titles = {name.casefold() for name in self._theirs}, []
        for name in ours:
            while name.casefold() in taken:
                name = f"moodstream_{name}"
            titles.append(name)
        self._rows.seek(0)
        # The byte order mark tells Excel that this is UTF-8.
        text = codecs.getwriter("utf-8-sig")(file, "replace")
        with self._rows:
            # All text is quoted: a spreadsheet may split at another delimiter than ours.
            writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL)
            writer.writerow(_cell(title, delimiter) for title in (*self._theirs, *titles))
            for cells, found in map(json.loads, self._rows):
                values = (*map(cells.get, self._theirs), *map(found.get, ours))
                writer.writerow(_cell(value, delimiter) for value in values)

    def _cells(self, scored: Scored) -> dict[str, str]:
        assert scored.output is not None
        try:
            fields = parse_object(scored.entry.record, self._limits)
        except Rejected:
            fields = {}
        if native_reader(fields):
            names = ("text", "created_at", "lang", "meta")
            fields = {name: getattr(scored.post, name, None) for name in names}
        cells = {name: _as_text(value) for name, value in fields.items() if name != "id"}
        return {"id": scored.output.id} | cells


def _findings(scored: Scored) -> dict[str, Any]:
    output = scored.output
    assert output is not None
    if isinstance(output, Failure):
        return {"error": f"{output.error.code}: {output.error.message}"}
    found: dict[str, Any] = {"label": output.label, "score": output.score}
    found |= {f"p_{label}": share for label, share in output.probabilities.items()}
    for name in get_args(TagName):
        if isinstance(shares := getattr(output, name), dict | float):
            found |= shares if isinstance(shares, dict) else {name: shares}
    found["modalities"] = "+".join(output.modalities)
    found["warnings"] = "; ".join(warning.message for warning in output.warnings)
    if isinstance(output.targets, list):
        found["targets"] = " | ".join(f"{t.term}: {t.label}" for t in output.targets)
    if isinstance(output.terms, list):
        found["terms"] = ", ".join(output.terms)
    if isinstance(output, VideoResult):
        found |= {"intensity": output.intensity, "transcript": output.transcript}
    return found


def _as_text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else to_json(value).decode()


def _cell(value: str | float | None, delimiter: str) -> str:
    if isinstance(value, float):
        # Where lists are parted by semicolons, a point would be read as a mark of thousands.
        return f"{Decimal(str(value)):f}".replace(".", "," if delimiter == ";" else ".")
    text = str(value or "")
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
