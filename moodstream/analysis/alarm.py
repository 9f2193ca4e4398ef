"""When a term's posts call for an alert, and when they only go on with one.

The result depends on the posts alone, so a file gives the alerts that workers would have raised.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from moodstream.analysis.baseline import COLUMNS, FEWEST_BLOCKS, Comparison, Rhythm, compare
from moodstream.analysis.series import (
    DAY,
    HOUR,
    MINUTE,
    NEGATIVE,
    POSITIVE,
    POSTS,
    WEEK,
    Series,
    Stretch,
)
from moodstream.records.results import DECIMALS
from moodstream.records.trends import Alert, Cause, Direction, moment

SPANS = (15 * MINUTE, HOUR, 4 * HOUR, DAY, 3 * DAY, WEEK, 4 * WEEK)
SPREADING_SPAN = DAY
TO_RAISE, TO_RAISE_FOR_PRAISE, TO_LAST = 6.0, 13.0, 3.5
# A short span has more chances to surprise, and one late bus can fill it.
FOR_AN_HOUR, FOR_MINUTES = 6.0, 11.0
FEWEST_POSTS, SMALL_CRISIS = 8, 20
# In a large feed any change is beyond chance. Smaller ones than these are not worth a page.
SMALLEST_SHIFT, SMALLEST_SURGE, SMALLEST_SURGE_IN_THE_SAME_MOOD = 0.15, 1.25, 2.5
CALM_MS = 12 * HOUR


@dataclass
class Episode:
    """One crisis, or one turn for the better, from its alert until its last sign."""

    alert: Alert
    since: int
    raised: int
    last: int

    def is_open(self, now: int) -> bool:
        return now - self.last <= max(CALM_MS, min(self.last - self.since, WEEK))


class Alarm:
    def __init__(
        self, term: str, series: Series, step: int, beginnings: Sequence[int], known: list[Episode]
    ) -> None:
        """`beginnings`, in order, are times from before which nothing compares: the first post's,
        and each new model's. `known` has the episodes from before the time to be judged."""
        self._term, self._series, self._step, self._beginnings = term, series, step, beginnings
        self.episodes = known
        self._rhythms: dict[tuple[int, int], Rhythm] = {}

    def judge(self, start: int, end: int, spreading: Collection[int] = ()) -> None:
        """Adds to `episodes`. `spreading` has the ends of steps in which a complaint spreads."""
        spans_at = defaultdict[int, list[int]](list, {time: [] for time in spreading})
        for span in (self._step, 4 * self._step, *SPANS):
            for time in self._candidates(span, start, end).tolist():
                spans_at[time].append(span)
        for time, spans in sorted(spans_at.items()):
            # One that has lasted for weeks is the new usual, once it is no longer news.
            crises = [
                Stretch(found.since, found.last)
                for found in self.episodes[-50:]
                if found.last - found.since < WEEK or found.is_open(time)
            ]
            compared = [(span, self._compare(span, time, crises)) for span in spans]
            for direction in ("negative", "positive"):
                self._judge(direction, time, [(s, c) for s, c in compared if c])
            if time in spreading:
                self._judge_spreading(time, crises)

    def _judge(self, direction: Direction, time: int, found: list[tuple[int, Comparison]]) -> None:
        latest = self._latest(direction)
        is_open = bool(latest and self._goes_on(latest, time))
        bar = TO_RAISE if direction == "negative" else TO_RAISE_FOR_PRAISE
        for span, comparison in found:
            causes = self._causes(direction, span, comparison, bar)
            start = comparison.stretch.start
            if latest and (
                is_open or start - span < latest.last or (causes and self._stayed(latest, start))
            ):
                if causes and start >= latest.last:
                    latest.last = time  # it was only less plain for a while
                # A slow rise, or last week's crisis, must not hide a new one.
                recent = causes and time - latest.raised > 3 * DAY and self._lately(span, time)
                causes = self._causes(direction, span, recent, bar) if recent else []
            if causes:
                self._raise(direction, causes, comparison)
                return
        if latest and is_open:
            longest = max(
                latest.raised - latest.since, (latest.last - latest.raised) // 3, 4 * HOUR
            )
            signs = (self._causes(direction, s, c, TO_LAST) for s, c in found if s <= longest)
            latest.last = time if any(signs) else latest.last

    def _goes_on(self, episode: Episode, time: int) -> bool:
        """A feed with dates alone is silent for a day, which is no sign of calm."""
        is_silent = not self._series.between(episode.last, time - self._step)[POSTS]
        return episode.is_open(time) or (is_silent and time - episode.last <= DAY + CALM_MS)

    def _stayed(self, episode: Episode, until: int) -> bool:
        """Whether the mood was still off in the days between its last sign and then."""
        gap, sign = until - episode.last, 1 if episode.alert.direction == "positive" else -1
        crisis = Stretch(episode.since, episode.last)
        found = self._compare(gap, until, [crisis]) if HOUR <= gap <= WEEK else None
        return bool(found and found.mood_surprise(sign) > TO_LAST)

    def _judge_spreading(self, time: int, crises: list[Stretch]) -> None:
        latest = self._latest("negative")
        if latest and time - SPREADING_SPAN - CALM_MS < latest.last:
            if "spreading" in latest.alert.causes:
                latest.last = time
        elif comparison := self._compare(SPREADING_SPAN, time, crises):
            self._raise("negative", ["spreading"], comparison)

    def _causes(
        self, direction: Direction, span: int, found: Comparison, bar: float
    ) -> list[Cause]:
        column, (mood, usual_mood) = COLUMNS[direction], found.mood
        if found.now[column] < FEWEST_POSTS:
            return []
        # Until a term's hours can be compared, nothing else would catch what its minutes let pass.
        has_hours = (end := found.stretch.end) - self._beginning(end) > (FEWEST_BLOCKS + 1) * HOUR
        if span <= HOUR:
            bar += FOR_MINUTES if span < HOUR and has_hours else FOR_AN_HOUR
        # To miss a crisis costs as much more as there are more people in it.
        extra = (found.now[NEGATIVE] - found.expected_negative) * min(4 * HOUR / span, 1)
        bar -= 1.5 * math.log(min(max(extra / SMALL_CRISIS, 1 / 3), 3))
        causes: list[Cause] = []
        shift = mood - usual_mood if direction == "positive" else usual_mood - mood
        by_mood = found.mood_surprise(1 if direction == "positive" else -1)
        if shift >= SMALLEST_SHIFT and by_mood > bar:
            causes.append("mood")
        if direction == "positive":
            return causes
        count, expected = found.now[NEGATIVE], found.expected_negative
        if span < HOUR:
            # A feed with dates alone has a whole day's posts in one minute.
            hour = self._compare(HOUR, found.stretch.end)
            expected = max(expected, hour.expected_negative / SMALLEST_SURGE if hour else 0)
        # More complaints among more posts of every kind is a busy day.
        is_flood = count >= SMALLEST_SURGE_IN_THE_SAME_MOOD * expected
        is_flood &= count > found.now[POSTS] / 2 and found.share_rise(NEGATIVE) > -0.1
        is_angrier = by_mood > bar / 2 and count >= SMALLEST_SURGE * expected
        if is_flood or is_angrier:
            surprise = found.surge_surprise(given_the_others=not is_flood)
            # In a large feed, it can move the mood beyond chance and yet by little.
            if surprise > bar or (by_mood > bar and not causes):
                causes.append("surge")
        return causes

    def _raise(self, direction: Direction, causes: list[Cause], found: Comparison) -> None:
        (since, end), (mood, usual_mood) = found.stretch, found.mood
        alert = Alert(
            term=self._term,
            since=moment(since),
            start=moment(end - self._step),
            end=moment(end),
            posts=int(found.now[POSTS]),
            direction=direction,
            causes=causes,
            mean_score=round(mood, DECIMALS),
            usual_score=round(usual_mood, DECIMALS),
            usual_posts=int(found.usual[POSTS]),
            negative_posts=int(found.now[NEGATIVE]),
            usual_negative_posts=round(float(found.usual[NEGATIVE] * found.scale), 1),
        )
        self.episodes.append(Episode(alert, since, end, end))

    def _latest(self, direction: Direction) -> Episode | None:
        return next((e for e in reversed(self.episodes) if e.alert.direction == direction), None)

    def _beginning(self, time: int) -> int:
        return self._beginnings[max(bisect_right(self._beginnings, time - 1) - 1, 0)]

    def _compare(
        self, span: int, time: int, crises: Sequence[Stretch] = (), first: int = 0
    ) -> Comparison | None:
        # The rhythm is of volume, which a new model does not change.
        key = self._beginnings[0], (time - 12 * HOUR) // (6 * HOUR) * 6 * HOUR
        if key not in self._rhythms:
            self._rhythms[key] = Rhythm(self._series, key[0], max(key))
        first = max(first, self._beginning(time))
        return compare(self._series, self._rhythms[key], first, span, time, crises)

    def _lately(self, span: int, time: int) -> Comparison | None:
        return self._compare(span, time, first=time - 4 * DAY - HOUR) if span <= DAY else None

    def _candidates(self, span: int, start: int, end: int) -> np.ndarray:
        """The ends of steps that may be surprising, by a test that is quick and lenient."""
        series, ends = self._series, self._series.ends
        # A long span changes little with each post, so it is judged 24 times in its length.
        is_first = np.diff((ends - 1) // min(max(span // 24, 1), HOUR), prepend=-1) > 0
        times = ends[is_first & (start < ends) & (ends <= end)]
        now = series.between((times - span) // HOUR * HOUR if span >= DAY else times - span, times)
        enough = now[:, [NEGATIVE, POSITIVE]].max(1, initial=0) >= FEWEST_POSTS
        times, now = times[enough], now[enough]
        first = self._beginnings[0]
        if span < HOUR:
            last, reach = times - span, 5 * HOUR
        else:
            last, reach = (times - span) // HOUR * HOUR, max(4 * WEEK, 6 * span)
        usual = series.between(last - reach, last) + 0.5
        expected = usual[:, NEGATIVE] * span / np.clip(last - first, self._step, reach)
        lenient = now[:, NEGATIVE] > expected + 2 * np.sqrt(expected)
        lenient &= 2 * now[:, NEGATIVE] > now[:, POSTS]
        for column, deviations in ((NEGATIVE, 1.5), (POSITIVE, 3)):
            share = np.minimum(usual[:, column] / (usual[:, POSTS] + 0.5), 1)
            spread = np.sqrt(now[:, POSTS] * share * (1 - share))
            lenient |= now[:, column] > now[:, POSTS] * share + deviations * spread
        return times[lenient]
