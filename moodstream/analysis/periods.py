"""Cutting time into a chart's periods, by the reader's own clock."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal, get_args

from dateutil.relativedelta import relativedelta

from moodstream.errors import BadQuery

Period = Literal["minute", "hour", "day", "week", "month", "year"]
_LENGTHS: dict[Period, timedelta] = dict(
    zip(
        get_args(Period),
        (timedelta(minutes=m) for m in (1, 60, 1440, 10_080, 43_800, 525_600)),
        strict=True,
    )
)
# The shortest period is chosen of which no more than this many are needed.
_MOST_CHOSEN: dict[Period, int] = {"minute": 240, "hour": 60, "day": 120, "week": 110, "month": 120}
MOST_PERIODS = 5000
STRAY_SHARE = 0.01


def without_strays(early_ms: int, late_ms: int) -> tuple[int, int]:
    """The times that a chart covers, if all but STRAY_SHARE at each end lie between these."""
    reach = max(2 * (late_ms - early_ms), 7 * 86_400_000)
    return early_ms - reach, late_ms + reach


class Periods:
    def __init__(
        self,
        times: Sequence[datetime],
        samples: Sequence[datetime],
        zone: tzinfo,
        period: Period | None,
    ) -> None:
        """`times` are the first and the last, if there are any. `samples` are some others."""
        self._zone = zone
        self.edges: list[datetime] = []
        self.period: Period = period or "day"
        if not times:
            return
        length = times[-1] - times[0]
        only_days = all(time == self._floor(time, "day") for time in samples)
        fitting = (
            unit
            for unit, most in _MOST_CHOSEN.items()
            if length / _LENGTHS[unit] <= most and not (only_days and unit in ("minute", "hour"))
        )
        self.period = period or next(fitting, "year")
        if length / _LENGTHS[self.period] > MOST_PERIODS:
            raise BadQuery(
                f"--period {period} would give over {MOST_PERIODS:,} periods; "
                "take a longer one, or narrow --since and --until"
            )
        self.edges = [self._floor(times[0], self.period)]
        while self.edges[-1] <= times[-1]:
            self.edges.append(self._after(self.edges[-1]))

    def __len__(self) -> int:
        return max(len(self.edges) - 1, 0)

    def _floor(self, time: datetime, period: Period) -> datetime:
        local = time.astimezone(self._zone).replace(second=0, microsecond=0)
        if period != "minute":
            local = local.replace(minute=0)
        if period not in ("minute", "hour"):
            days = {"week": local.weekday(), "month": local.day - 1}
            back = local.timetuple().tm_yday - 1 if period == "year" else days.get(period, 0)
            local = local.replace(hour=0) - timedelta(days=back)
        return local.astimezone(UTC)

    def _after(self, edge: datetime) -> datetime:
        """A day is not 24 hours long when the clocks change, but an hour is always an hour."""
        if self.period in ("minute", "hour"):
            return edge + _LENGTHS[self.period]
        step = relativedelta(**{f"{self.period}s": 1})
        return self._floor(edge.astimezone(self._zone) + step, self.period)
