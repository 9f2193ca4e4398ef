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
from moodstream.records.results import TargetResult
from moodstream.records.scored import SCORE_OF, Score, storable

# The scores that a model can give with each label.
_POSSIBLE = {"negative": (-1, 0), "neutral": (-0.5, 0.5), "positive": (0, 1)}
_PREFIX = "moodstream_"
_GUARD = re.compile(r"^'(?=\s*[=+\-@＝＋－＠])")  # which keeps a spreadsheet from seeing a formula


class _Stored(msgspec.Struct):
    """What counts of a result. A table may give a target a label and no score."""

    label: str
    score: Score = None
    model: str = ""
    modalities: list[str] = []
    terms: list[str] = []
    targets: list[TargetResult] = []
    transcript: str = ""
    image_text: str = ""


class Judged(_Stored):
    tags: dict[str, float] = {}


class Refused(NamedTuple):
    """A post that `score` rejected."""

    message: str


def of_record(fields: Fields) -> Judged | Refused | None:
    """None for a post that is yet to be scored. A `label` alone may be the user's own."""
    if isinstance(error := fields.get("error"), dict) and "excerpt" in fields:
        return Refused(str(error.get("message")))
    if "probabilities" not in fields or "label" not in fields:
        return None
    given = {
        name: fields[name] for name in _Stored.__struct_fields__ if fields.get(name) is not None
    }
    try:
        return _consistent(msgspec.convert(given | {"tags": tag_columns(fields.get)}, Judged))
    except (msgspec.ValidationError, UnicodeError) as error:
        return Refused(str(error))


def _consistent(judged: Judged) -> Judged:
    """A label that someone has changed in the file takes its score along."""

    def score(label: str, given: float | None) -> float | None:
        if given is None and label == judged.label:
            return judged.score
        low, high = _POSSIBLE.get(label, (-1, 1))
        return given if given is not None and low <= given <= high else SCORE_OF.get(label)

    judged.label = _label(judged.label)
    judged.score = None if judged.score is None else score(judged.label, judged.score)
    for target in judged.targets:
        target.label = _label(target.label)
        target.score = score(target.label, target.score)
    return judged


def _label(text: str) -> str:
    return storable(known if (known := text.strip().lower()) in SCORE_OF else text)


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
        judged = Judged(
            label=cell("label"),
            score=number(cell("score")),
            modalities=cell("modalities").split("+"),
            terms=[name for name in cell("terms").split(", ") if name],
            targets=[
                TargetResult(n, label, number(s))
                for (n, _, label), s in zip(named, scores, strict=False)
            ],
            tags={
                name: found
                for name in TAG_COLUMNS
                if (found := probability(cell(name))) is not None
            },
            transcript=cell("transcript"),
            image_text=cell("image_text"),
        )
        return _consistent(judged)
    except ValueError as error:
        return Refused(str(error))


def unguarded(text: Any) -> str:
    return _GUARD.sub("", text) if isinstance(text, str) else ""
