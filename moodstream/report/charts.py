"""Where a chart's marks go, in percent of its width and height from the top left."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from moodstream.report.data import PeriodFigures

TICKS = 4
MOST_DATES = 7
# The mood of fewer posts is mostly chance, and is drawn as uncertain.
FIRM_POSTS = 10


class Scale(NamedTuple):
    low: float
    high: float
    step: float

    def y(self, value: float) -> float:
        return round(100 * min(max((self.high - value) / (self.high - self.low), 0), 1), 2)

    @property
    def ticks(self) -> list[float]:
        count = round((self.high - self.low) / self.step)
        return [round(self.low + at * self.step, 6) for at in range(count + 1)]


def scale(values: Sequence[float | None], smallest_step: float) -> Scale:
    """From round number to round number, and always with zero."""
    known = [value for value in values if value is not None]
    low, high = min([0, *known]), max([0, *known])
    rough = max((high - low) / TICKS, smallest_step)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= 0.8 * rough)
    first, last = math.floor(low / step), math.ceil(high / step)
    return Scale(first * step, max(last, first + 1) * step, step)


def x_of(number: int, count: int) -> float:
    """The middle of a period."""
    return round(100 * (number + 0.5) / count, 2)


def line(values: Sequence[float | None], y: Callable[[float], float]) -> str:
    """An SVG path that passes over each None. A lone value is a dot."""
    points = [f"{x_of(at, len(values))} {y(v)}" for at, v in enumerate(values) if v is not None]
    return f"M{'L'.join(points)}h0" if points else ""


def is_thin(period: PeriodFigures) -> bool:
    return 0 < period.posts < FIRM_POSTS


def firm(periods: Sequence[PeriodFigures]) -> Sequence[PeriodFigures]:
    """Those that set the scale of mood: all, unless most are firm."""
    found = [period for period in periods if period.posts >= FIRM_POSTS]
    return found if len(found) > 4 * sum(map(is_thin, periods)) else periods


def firm_line(periods: Sequence[PeriodFigures], y: Callable[[float], float]) -> str:
    """A path that breaks off at each period with few posts."""
    path, is_drawing = "", False
    for at, period in enumerate(periods):
        if is_firm := period.posts >= FIRM_POSTS and period.mean_score is not None:
            point = f"{x_of(at, len(periods))} {y(period.mean_score or 0)}"
            path += f"L{point}" if is_drawing else f"M{point}h0"
        is_drawing = is_firm
    return path


def dated(count: int) -> range:
    """The periods that get a date under them."""
    step = math.ceil(count / MOST_DATES)
    return range(step // 2, count, max(step, 1))
