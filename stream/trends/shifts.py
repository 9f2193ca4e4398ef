"""Whether a window's scores differ from the usual ones by more than chance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# The most that an ordinary window's chance of an alert should be, in each direction.
CHANCE = 1e-4
# In a large feed, any change is beyond chance. A smaller one than this is not worth a page.
SMALLEST_SHIFT = 0.15
FEWEST_USUAL_POSTS = 30

_LEVELS = np.linspace(-1, 1, 41)
_TILTS = np.geomspace(0.02, 50, 80)


class Scores(NamedTuple):
    counts: np.ndarray  # at each of _LEVELS
    total: float

    @property
    def posts(self) -> int:
        return int(self.counts.sum())

    @property
    def mean(self) -> float:
        return self.total / self.posts


def summarise(scores: Sequence[float]) -> Scores:
    levels = np.rint((np.array(scores) + 1) / 2 * (len(_LEVELS) - 1)).astype(int)
    return Scores(np.bincount(levels, minlength=len(_LEVELS)), math.fsum(scores))


def pooled(windows: Sequence[Scores]) -> Scores:
    counts = sum((window.counts for window in windows), np.zeros(len(_LEVELS), int))
    return Scores(counts, sum(window.total for window in windows))


def has_shifted(now: Scores, before: Sequence[Scores]) -> bool:
    """By a Chernoff bound on the mean of that many draws from the usual scores.

    A z-test would cry wolf on small windows: the scores of a well-liked brand are far from normal.
    """
    usual = pooled(before)
    if not now.posts or usual.posts < FEWEST_USUAL_POSTS:
        return False
    if abs(shift := now.mean - usual.mean) < SMALLEST_SHIFT:
        return False
    # A few imagined posts at all levels, so that no score is impossible for not having been seen.
    shares = (usual.counts + 0.1) / (usual.counts + 0.1).sum()
    variance = shares @ (_LEVELS - shares @ _LEVELS) ** 2
    tilts = math.copysign(1, shift) * _TILTS
    surprise = np.max(tilts * now.mean - np.log(np.exp(np.outer(tilts, _LEVELS)) @ shares))
    # The usual mean is uncertain too, and real feeds drift between windows.
    draws = 1 / (1 / now.posts + 1 / usual.posts + _drift(before, usual.mean, variance) / variance)
    return bool(draws * surprise > -math.log(CHANCE))


def _drift(windows: Sequence[Scores], mean: float, variance: float) -> float:
    """The variance of the windows' means, less what sampling explains."""
    filled = [window for window in windows if window.posts]
    spread = sum(window.posts * (window.mean - mean) ** 2 for window in filled)
    return max(spread - (len(filled) - 1) * variance, 0) / sum(window.posts for window in filled)
