"""A term's counts over time."""

from typing import NamedTuple

import numpy as np

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
WEEK = 7 * DAY
# Times further back than this from the one that is judged are always whole hours.
FINE_MS = 6 * HOUR
POSTS, NEGATIVE, POSITIVE, TOTAL = range(4)


class Series:
    def __init__(self, ends: np.ndarray, counts: np.ndarray) -> None:
        """ends: when each step or hour ends, in order. counts: [ends, 4], as POSTS to TOTAL."""
        self.ends = ends
        self._sums = np.concatenate([np.zeros((1, 4)), counts.reshape(-1, 4).cumsum(0)])

    def until(self, times: np.ndarray | int) -> np.ndarray:
        return self._sums[np.searchsorted(self.ends, times, side="right")]

    def between(self, starts: np.ndarray | int, ends: np.ndarray | int) -> np.ndarray:
        return self.until(ends) - self.until(starts)


class Stretch(NamedTuple):
    start: int
    end: int
