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
# Until its own past says otherwise, a count is taken to vary by half, and a mood by 0.15.
PRIOR_BLOCKS, PRIOR_COUNT_VARIANCE, PRIOR_CORRELATION = 2, 0.25, 0.07
# About that of a real verdict that is not neutral.
CLEAR_SCORE = 0.83
# In standard deviations.
OUTLIER = 3.0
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
        errors = _clipped(self.blocks[:, NEGATIVE] - expected, expected, self.blocks)
        if given_the_others:
            others = self.blocks[:, POSTS] - self.blocks[:, NEGATIVE]
            # What the negative posts would be off by, if they followed the others in full.
            odds = (self.usual[NEGATIVE] + 0.5) / (others.sum() + 0.5)
            moves = _clipped(odds * others - expected, expected, self.blocks)
            following = min(max(errors @ moves / (moves @ moves + expected.mean()), 0), 1)
            errors -= following * moves
            move = odds * (self.now[POSTS] - count + 0.5) - mean
            # The past says nothing of a larger move than it has had, so that is followed in full.
            known = min(move, OUTLIER * math.sqrt(mean * (moves @ moves / expected.sum() + 1)))
            mean += following * known + move - known
        if count <= mean:
            return 0
        prior = PRIOR_BLOCKS * (1 + PRIOR_COUNT_VARIANCE * mean)
        burstiness = (errors @ errors / expected.mean() + prior) / (len(errors) - 1 + PRIOR_BLOCKS)
        size = mean / (max(burstiness, 1) * (1 + self.scale) - 1)
        tail = (count + size) * math.log((count + size) / (mean + size))
        return float(count * math.log(count / mean) - tail)

    def mood_surprise(self, sign: int) -> float:
        """Of so large a rise or fall in the mean score, whatever the number of posts.

        A score counts as a part of a post that leans that way, so a binomial bounds its tail.
        """

        def leaning(counts: np.ndarray) -> np.ndarray:
            return (counts[..., POSTS] + sign * counts[..., TOTAL]) / 2

        count, posts, usual = float(leaning(self.now)), float(self.now[POSTS]), self.usual
        share = float(leaning(usual) + 1) / (usual[POSTS] + 2)
        if count <= share * posts:
            return 0
        blocks = self.blocks[self.blocks[:, POSTS] > 0]
        # Scores vary less than they would if each were -1 or 1, and least where many are neutral.
        square = CLEAR_SCORE**2 * (usual[NEGATIVE] + usual[POSITIVE] + 1) / (usual[POSTS] + 1)
        within = max(1 - (1 - square) / (4 * share * (1 - share)), 0.25)
        variances = blocks[:, POSTS] * share * (1 - share) * within
        errors = _clipped(leaning(blocks) - share * blocks[:, POSTS], variances, blocks)
        size = max(usual[POSTS] / len(blocks), 10)
        # What moves an hour's mood mostly evens out over days.
        evening = math.sqrt(min(4 * HOUR / (self.stretch.end - self.stretch.start), 1))
        prior = PRIOR_BLOCKS * PRIOR_CORRELATION * evening * size
        excess = (max((errors**2 / variances - 1).sum(), 0) + prior) / (len(blocks) + PRIOR_BLOCKS)
        spread = 1 + excess * math.sqrt(max(posts / size, 1)) + posts / usual[POSTS]
        sides = (count, share), (posts - count, 1 - share)
        deviance = sum(n * math.log(n / (posts * p)) for n, p in sides if n > 0)
        return float(deviance / (within * spread))

    def share_rise(self, column: int) -> float:
        return float(self.now[column] / self.now[POSTS] - self.usual[column] / self.usual[POSTS])


def _clipped(errors: np.ndarray, variances: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Or one bad day would make a month seem so bursty that the next could not stand out.

    Empty blocks set no scale, since a feed may have gaps, or dates without times.
    """
    deviations = np.sqrt(variances + 1)
    usual = np.median(np.abs(errors / deviations)[blocks[:, POSTS] > 0])
    most = OUTLIER * max(1.4826 * usual, 1) * deviations
    return np.clip(errors, -most, most)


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
