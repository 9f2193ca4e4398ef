"""How surprising some windows are, after the usual ones.

A surprise of s says that chance gives so large a change with a probability below exp(-s).
"""

import math
from itertools import pairwise

import numpy as np

from moodstream.analysis.tally import LEVELS, Stretch

_TILTS = np.geomspace(0.02, 50, 80)
_TILTED = {side: np.exp(np.outer(side * _TILTS, LEVELS)) for side in (-1, 1)}


def mood_surprise(now: Stretch, usual: Stretch, *, sliding: bool) -> float:
    """By a Chernoff bound on the mean of that many draws from the usual scores.

    A z-test would cry wolf on small windows: the scores of a well-liked brand are far from normal.
    """
    # A few imagined posts at all levels, so that no score is impossible for not having been seen.
    shares = (usual.levels + 0.1) / (usual.levels + 0.1).sum()
    variance = shares @ (LEVELS - shares @ LEVELS) ** 2
    side = 1 if now.mean > usual.mean else -1
    per_draw = np.max(side * _TILTS * now.mean - np.log(_TILTED[side] @ shares))
    # The usual mean is uncertain too, and real feeds drift between windows.
    drift = _drift(usual, variance, sliding)
    return float(per_draw / (1 / now.scored + 1 / usual.scored + drift / variance))


def _drift(usual: Stretch, variance: float, sliding: bool) -> float:
    """The variance of the windows' means, less what sampling explains.

    A slide is measured about a straight line, or its own beginning would hide it.
    """
    filled = [(at, w.scored, w.total / w.scored) for at, w in enumerate(usual.windows) if w.scored]
    times, posts, means = np.array(filled).T
    spread, freedom = posts @ (means - usual.mean) ** 2, len(filled) - 1
    if sliding and freedom > 1:
        times -= posts @ times / usual.scored
        spread -= (posts @ (times * means)) ** 2 / (posts @ times**2)
        freedom -= 1
    return float(max(spread - freedom * variance, 0) / usual.scored)


def surge_surprise(now: Stretch, usual: Stretch) -> float:
    """Of so many negative posts a window, allowing for how much they jump between windows."""
    counts = [window.negative for window in usual.windows]
    jumps = sum((after - before) ** 2 for before, after in pairwise(counts))
    burstiness = max(jumps / max(2 * usual.negative, 1), 1)
    return _split_surprise(now.negative, len(now), usual.negative, len(usual)) / burstiness


def share_surprise(now: Stretch, usual: Stretch) -> float:
    """Of so large a share of the posts being negative."""
    if now.negative * usual.posts <= usual.negative * now.posts:
        return 0
    return _split_surprise(now.negative, now.posts, usual.negative, usual.posts) + _split_surprise(
        now.posts - now.negative, now.posts, usual.posts - usual.negative, usual.posts
    )


def _split_surprise(first: int, first_size: int, second: int, second_size: int) -> float:
    """Of two counts, if each should have been in proportion to its size."""
    rate = (first + second) / (first_size + second_size)
    sides = ((first, first_size), (second, second_size))
    return sum(count * math.log(count / (rate * size)) for count, size in sides if count)
