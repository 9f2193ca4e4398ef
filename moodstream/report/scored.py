"""Results as `moodstream score` wrote them, in JSON or in a table."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from moodstream.feeds.files.tables import column_key
from moodstream.feeds.posts import Fields
from moodstream.feeds.tags import TAG_COLUMNS, tag_columns
from moodstream.records.results import Result, TargetResult

_PREFIX = "moodstream_"
_GUARD = re.compile(r"^'(?=\s*[=+\-@＝＋－＠])")  # which keeps a spreadsheet from seeing a formula


class Judged(msgspec.Struct):
    """What a report needs of a result. A table may give a target a label and no score."""

    label: str
    score: float | None = None
    terms: list[str] = []
    targets: list[TargetResult] = []
    tags: dict[str, float] = {}
    transcript: str = ""
    image_text: str = ""


class Refused(NamedTuple):
    """A post that `score` rejected."""

    message: str


def of_result(result: Result) -> Judged:
    fields = {name: getattr(result, name, None) for name in Judged.__struct_fields__}
    fields["tags"] = result.tag_columns()
    return Judged(**{n: v for n, v in fields.items() if v not in (None, msgspec.UNSET)})


def of_record(fields: Fields) -> Judged | Refused | None:
    """None for a post that is yet to be scored. A `label` alone may be the user's own."""
    if isinstance(error := fields.get("error"), dict) and "excerpt" in fields:
        return Refused(str(error.get("message")))
    if "probabilities" not in fields or "label" not in fields:
        return None
    given = {name: value for name, value in fields.items() if value is not None}
    try:
        return msgspec.convert(given | {"tags": tag_columns(fields.get)}, Judged)
    except (msgspec.ValidationError, UnicodeError) as error:
        return Refused(str(error))


def of_row(cells: Mapping[str, str]) -> Judged | Refused | None:
    cells = {column_key(name): value for name, value in cells.items()}

    def cell(name: str) -> str:
        # Ours has the most prefixes, since the user's columns came first.
        while _PREFIX + name in cells:
            name = _PREFIX + name
        return unguarded(cells.get(name, "")).strip()

    def number(text: str) -> float | None:
        # A spreadsheet may have saved it again, with its locale's comma and minus sign.
        text = unicodedata.normalize("NFKC", text).replace(",", ".").replace("\u2212", "-")
        return float(text) if text.strip() else None

    def probability(text: str) -> float | None:
        # In a file of 0.5, a column of this name may be the user's own.
        with suppress(ValueError):
            return found if 0 <= (found := number(text) or 0) <= 1 and text else None
        return None

    if not {"modalities", "warnings", "error"} <= cells.keys():
        return None
    if not cell("label"):
        return Refused(cell("error") or cell("warnings"))
    try:
        named = [part.rpartition(": ") for part in cell("targets").split(" | ") if ": " in part]
        scores = cell("target_scores").split("|") + [""] * len(named)
        return Judged(
            cell("label"),
            number(cell("score")),
            [name for name in cell("terms").split(", ") if name],
            [
                TargetResult(n, label, number(s))
                for (n, _, label), s in zip(named, scores, strict=False)
            ],
            {name: found for name in TAG_COLUMNS if (found := probability(cell(name))) is not None},
            cell("transcript"),
            cell("image_text"),
        )
    except ValueError as error:
        return Refused(str(error))


def unguarded(text: Any) -> str:
    return _GUARD.sub("", text) if isinstance(text, str) else ""
