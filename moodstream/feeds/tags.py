"""The heads that answer questions of yes or no about a post's words.

Models, training, label files, evaluation, tables and reports all follow `TAG_HEADS`. A new head is
one entry here, and its field in `Result`.
"""

from collections.abc import Callable, Mapping
from numbers import Number
from typing import Any, NamedTuple


class Tag(NamedTuple):
    field: str  # in a labelled file
    classes: tuple[str, ...]  # with one, a label is true or false and a result is a bare number
    loss: float  # its default weight in training
    threshold: float  # a report counts a post from this probability on
    reported_at_zero: bool = True  # false if stored results may come from a model without it
    finer: Mapping[str, str | None] = {}  # other names that labels may use, with their class

    @property
    def is_flag(self) -> bool:
        return len(self.classes) == 1


# GoEmotions (Demszky et al. 2020) files its finer emotions under Ekman's six.
_EKMAN = {
    "anger": "annoyance disapproval",
    "disgust": "",
    "fear": "nervousness",
    "joy": "admiration amusement approval caring desire excitement gratitude love optimism pride "
    "relief",
    "sadness": "disappointment embarrassment grief remorse",
    "surprise": "confusion curiosity realization",
}
_FINER = {name: main for main, finer in _EKMAN.items() for name in finer.split()}
_NO_EMOTION = dict.fromkeys(("neutral", "trust", "anticipation"))

TAG_HEADS = {
    "emotions": Tag("emotions", tuple(_EKMAN), 0.6, 0.2, finer=_FINER | _NO_EMOTION),
    "sarcasm": Tag("sarcastic", ("sarcastic",), 0.7, 0.5),
    "promotion": Tag("promotion", ("promotion",), 0.7, 0.5, reported_at_zero=False),
}
TAG_FIELDS = tuple(tag.field for tag in TAG_HEADS.values())
# The head of each column that a scored table or a report has.
TAG_COLUMNS = {
    column: tag
    for name, tag in TAG_HEADS.items()
    for column in ([name] if tag.is_flag else tag.classes)
}


def tag_columns(field_of: Callable[[str], object]) -> dict[str, Any]:
    """A result's probabilities by column, for the heads that its model has."""
    columns: dict[str, Any] = {}
    for name in TAG_HEADS:
        if isinstance(shares := field_of(name), dict):
            columns |= shares
        elif isinstance(shares, Number):
            columns[name] = shares
    return columns
