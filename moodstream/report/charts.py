"""Where a chart's marks go, in percent of its width and height from the top left."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

TICKS = 4
MOST_DATES = 7


class Scale(NamedTuple):
    low: float
    high: float
    step: float

    def y(self, value: float) -> float:
        return round(100 * (self.high - value) / (self.high - self.low), 2)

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


def dated(count: int) -> range:
    """The periods that get a date under them."""
    step = math.ceil(count / MOST_DATES)
    return range(step // 2, count, max(step, 1))
