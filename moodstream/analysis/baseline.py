"""What is usual for a term, and how surprising a stretch of its posts is.

A surprise of s says that chance gives so large a change with a probability of about exp(-s). Real
feeds are far burstier than chance, so each term's own past says how much.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from moodstream.analysis.series import (
    DAY,
    FINE_MS,
    HOUR,
    NEGATIVE,
    POSITIVE,
    POSTS,
    TOTAL,
    WEEK,
    Series,
    Stretch,
)

USUAL_MS, LONGEST_MS = 4 * WEEK, 26 * WEEK
FEWEST_BLOCKS, BLOCKS_WANTED, POSTS_WANTED = 3, 12, 200
# A past with fewer posts than the first says nothing; nor, if it is under a day, than the second.
FEWEST_POSTS, FEWEST_POSTS_OF_A_NEW_TERM = 5, 30
# Until its own past says otherwise, a count is taken to vary by half, and a share by 8 points.
PRIOR_BLOCKS, PRIOR_COUNT_VARIANCE, PRIOR_SHARE_CORRELATION = 2, 0.25, 0.025
_HOURS = np.arange(24 * 7 + 1) * HOUR


class Rhythm:
    """The share of a term's posts that each hour of the week has."""

    def __init__(self, series: Series, first: int, end: int) -> None:
        days = min((end - first) // DAY, LONGEST_MS // DAY // 3)
        weights = np.ones(24 * 7)
        if days:
            starts = end - np.arange(days * 24, 0, -1) * HOUR
            counts = series.between(starts, starts + HOUR)[:, POSTS]
            # A crisis is no part of the rhythm, so no day counts for more than twice the median.
            by_day = counts.reshape(days, 24).sum(1)
            most = 2 * max(np.median(by_day), 1)
            counts *= np.repeat(np.minimum(most / np.maximum(by_day, 1), 1), 24)
            hour, day = starts // HOUR % 24, starts // DAY % 7
            daily = np.bincount(hour, counts, 24) + 2
            weekly = np.ones(7)
            if days >= 14:
                usual_day = counts.sum() / days + 2
                weekly = np.bincount(day, counts, 7) + 2 * usual_day
                weekly /= np.bincount(day, minlength=7) / 24 + 2
            weights = np.outer(weekly, daily).ravel()
        self._sums = np.concatenate([[0], (weights / weights.sum()).cumsum()])

    def weeks_until(self, times: np.ndarray | int) -> np.ndarray:
        return times // WEEK + np.interp(times % WEEK, _HOURS, self._sums)


class Comparison(NamedTuple):
    """The counts of a stretch, beside those of the blocks of that length before it."""

    stretch: Stretch
    now: np.ndarray  # [4]
    blocks: np.ndarray  # [blocks, 4]
    shares: np.ndarray  # [blocks]: the part of their posts that the rhythm gives each
    scale: float  # and what it gives the stretch

    @property
    def usual(self) -> np.ndarray:
        return self.blocks.sum(0)

    @property
    def expected_negative(self) -> float:
        return float((self.usual[NEGATIVE] + 0.5) * self.scale)

    @property
    def mood(self) -> tuple[float, float]:
        """Now, and as a rule."""
        return tuple(float(c[TOTAL] / max(c[POSTS], 1)) for c in (self.now, self.usual))  # type: ignore[return-value]

    def surge_surprise(self, *, given_the_others: bool) -> float:
        """Of so many negative posts, by a negative binomial.

        Part of a feed's burstiness moves all its posts together. The other posts show that part.
        """
        count, mean = float(self.now[NEGATIVE]), self.expected_negative
        expected = (self.usual[NEGATIVE] + 0.5) * self.shares
        errors = self.blocks[:, NEGATIVE] - expected
        if given_the_others:
            others = self.blocks[:, POSTS] - self.blocks[:, NEGATIVE]
            # What the negative posts would be off by, if they followed the others in full.
            odds = (self.usual[NEGATIVE] + 0.5) / (others.sum() + 0.5)
            moves = odds * others - expected
            following = min(max(errors @ moves / (moves @ moves + expected.mean()), 0), 1)
            errors -= following * moves
            mean += following * (odds * (self.now[POSTS] - count + 0.5) - mean)
        if count <= mean:
            return 0
        prior = PRIOR_BLOCKS * (1 + PRIOR_COUNT_VARIANCE * mean)
        burstiness = (errors @ errors / expected.mean() + prior) / (len(errors) - 1 + PRIOR_BLOCKS)
        size = mean / (max(burstiness, 1) * (1 + self.scale) - 1)
        tail = (count + size) * math.log((count + size) / (mean + size))
        return float(count * math.log(count / mean) - tail)

    def share_surprise(self, column: int) -> float:
        """Of so large a share of NEGATIVE or POSITIVE posts, whatever their number."""
        count, posts, usual = float(self.now[column]), float(self.now[POSTS]), self.usual
        share = (usual[column] + 1) / (usual[POSTS] + 2)
        if count <= share * posts:
            return 0
        sizes = self.blocks[self.blocks[:, POSTS] > 1]
        squares = (sizes[:, column] - share * sizes[:, POSTS]) ** 2 / sizes[:, POSTS]
        excess = (squares / (share * (1 - share)) - 1).sum()
        prior_posts = PRIOR_BLOCKS * max(usual[POSTS] / len(self.blocks), 10)
        correlation = max(excess, 0) + PRIOR_SHARE_CORRELATION * prior_posts
        correlation /= (sizes[:, POSTS] - 1).sum() + prior_posts
        sides = (count, share), (posts - count, 1 - share)
        deviance = sum(n * math.log(n / (posts * p)) for n, p in sides if n)
        return deviance / (1 + (posts - 1) * (correlation + 1 / usual[POSTS]))

    def share_rise(self, column: int) -> float:
        return float(self.now[column] / self.now[POSTS] - self.usual[column] / self.usual[POSTS])


def stretch_before(end: int, span: int) -> Stretch:
    return Stretch((end - span) // HOUR * HOUR if span > FINE_MS else end - span, end)


def compare(
    series: Series,
    rhythm: Rhythm,
    first: int,
    span: int,
    end: int,
    crises: Sequence[Stretch] = (),
) -> Comparison | None:
    """With the past from `first` on, less its `crises`. None if that is too short to go by."""
    stretch = stretch_before(end, span)
    if span < HOUR:
        last, reach = stretch.start, FINE_MS - HOUR
    else:
        last, reach = stretch.start // HOUR * HOUR, max(USUAL_MS, BLOCKS_WANTED * span)
        if series.between(last - reach, last)[POSTS] < POSTS_WANTED:
            reach = LONGEST_MS
    ends = last - np.arange(max(min(reach, LONGEST_MS, last - first) // span, 0)) * span
    calm = np.ones(len(ends), bool)
    for crisis in crises:
        calm &= (ends <= crisis.start) | (ends - span >= crisis.end)
    # A change that lasts becomes the usual.
    ends = ends[calm] if 2 * calm.sum() >= len(calm) and calm.sum() >= FEWEST_BLOCKS else ends
    blocks = series.between(ends - span, ends)
    is_new = len(ends) * span < DAY
    fewest = FEWEST_POSTS_OF_A_NEW_TERM if is_new else FEWEST_POSTS
    if len(ends) < FEWEST_BLOCKS or blocks[:, POSTS].sum() < fewest:
        return None
    weeks = rhythm.weeks_until(ends) - rhythm.weeks_until(ends - span)
    # Where posts have only a date, the whole of an hour's share comes in its first minute.
    shifts = np.array([0, -end % HOUR if span >= HOUR else 0])
    own = (rhythm.weeks_until(end + shifts) - rhythm.weeks_until(stretch.start + shifts)).max()
    now = series.between(*stretch)
    return Comparison(stretch, now, blocks, weeks / weeks.sum(), float(own / weeks.sum()))


COLUMNS = {"negative": NEGATIVE, "positive": POSITIVE}
