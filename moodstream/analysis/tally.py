"""What is kept of a term's posts in a stretch of time."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from moodstream.records.results import DECIMALS

LEVELS = np.linspace(-1, 1, 41)


class Tally(NamedTuple):
    labels: dict[str, int]
    posts: int
    negative: int
    scored: int  # a model without a positive and a negative class gives no score
    total: float
    levels: np.ndarray  # how many scores are nearest each of LEVELS

    @property
    def mean_score(self) -> float | None:
        return round(self.total / self.scored, DECIMALS) if self.scored else None


def tally(verdicts: Sequence[tuple[str, float | None]]) -> Tally:
    """Of each post's label and score."""
    labels = Counter(label for label, _ in verdicts)
    scores = [score for _, score in verdicts if score is not None]
    nearest = np.rint((np.array(scores) + 1) / 2 * (len(LEVELS) - 1)).astype(int)
    return Tally(
        dict(sorted(labels.items())),
        len(verdicts),
        labels["negative"],
        len(scores),
        math.fsum(scores),
        np.bincount(nearest, minlength=len(LEVELS)).astype(np.int32),
    )


NO_POSTS = tally([])


class Stretch:
    """Several windows together."""

    def __init__(self, windows: Sequence[Tally]) -> None:
        self.windows = windows
        self.posts = sum(window.posts for window in windows)
        self.negative = sum(window.negative for window in windows)
        self.scored = sum(window.scored for window in windows)
        self.mean = sum(window.total for window in windows) / max(self.scored, 1)

    def __len__(self) -> int:
        return len(self.windows)

    @cached_property
    def levels(self) -> np.ndarray:
        return np.sum([window.levels for window in self.windows], axis=0)
