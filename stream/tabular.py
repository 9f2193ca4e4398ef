"""Results as the cells of a table, beside the user's own."""

from collections.abc import Iterable
from typing import Any

from moodstream.feeds.events import id_of, parse_events
from moodstream.feeds.files.tables import column_key
from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.tags import TAG_COLUMNS
from moodstream.records.results import Failure, Result, VideoResult
from moodstream.stream.pipeline.in_order import Scored

_ALWAYS = ("label", "score", "warnings", "error")
_LAST = (
    "modalities",
    "terms",
    "targets",
    "target_scores",
    "intensity",
    "transcript",
    "image_text",
    "warnings",
    "error",
)
_READ_BACK = (*TAG_COLUMNS, "terms", "targets", "target_scores", "transcript", "image_text")


def findings(output: Result | Failure | None) -> dict[str, Any]:
    if output is None:
        return {"warnings": "the row holds nothing to judge"}
    if isinstance(output, Failure):
        return {"error": f"{output.error.code}: {output.error.message}"}
    found: dict[str, Any] = {"label": output.label, "score": output.score}
    found |= {f"p_{label}": share for label, share in output.probabilities.items()}
    found |= output.tag_columns()
    found["modalities"] = "+".join(output.modalities)
    found["warnings"] = "; ".join(warning.message for warning in output.warnings)
    if isinstance(output.targets, list):
        found["targets"] = " | ".join(f"{t.term}: {t.label}" for t in output.targets)
        scores = ("" if t.score is None else str(t.score) for t in output.targets)
        found["target_scores"] = " | ".join(scores)
    if isinstance(output.terms, list):
        found["terms"] = ", ".join(output.terms)
    if isinstance(output, VideoResult):
        found |= {"intensity": output.intensity, "transcript": output.transcript}
    if isinstance(output.image_text, str):
        found["image_text"] = output.image_text
    return found


def titles(found: Iterable[str], theirs: Iterable[object]) -> dict[str, str]:
    """Our columns in their order, each with a title that the user's columns do not have."""
    taken, titled = {column_key(str(name)) for name in theirs}, {}
    # Even if empty, or a report would take the user's column of that name for ours.
    shadowed = [name for name in _READ_BACK if name in taken]
    names = dict.fromkeys((*_ALWAYS, *found, *shadowed))
    for name in (*(n for n in names if n not in _LAST), *(n for n in _LAST if n in names)):
        titled[name] = name
        while column_key(titled[name]) in taken:
            titled[name] = f"moodstream_{titled[name]}"
    return titled


def is_numbered(scored: Scored, options: FeedOptions) -> bool:
    """Whether its output has its place for an id, for want of one of its own."""
    if scored.output is None or scored.output.id != str(scored.entry.number):
        return False
    if scored.post or scored.entry.fault:
        return not (scored.post and scored.post.id)
    return scored.output.id not in map(id_of, parse_events(scored.entry.record, options))


def row_id(number: int) -> str:
    """For where a bare number could be another post's id."""
    return f"row:{number}"
