"""What to publish once windows have closed: their counts, and the alerts that are news."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from moodstream.analysis.series import DAY, HOUR
from moodstream.records.trends import Alert, TrendWindow, milliseconds
from moodstream.store import windows
from moodstream.store.alerts import find_alerts, kept_alerts
from moodstream.store.backfill import unfilled_terms
from moodstream.store.database import Store, now_ms
from moodstream.store.filters import Filter
from moodstream.store.verdicts import NEWS_MS
from moodstream.store.windows import Due

# After an outage of the workers, a crisis from longer ago than this is only in reports.
STALE_MS = DAY
# A new term's windows wait until so much of its past is known, or it would seem to surge.
NEEDED_PAST_MS = 7 * DAY
TERMS_AT_ONCE = 10
# Old posts that keep arriving may have a term's whole past searched for at most this share of time.
SEARCH_SHARE = 0.05


class Closing:
    def __init__(self, store: Store, width_ms: int, grace_ms: int) -> None:
        self._store, self._width, self._grace = store, width_ms, grace_ms
        self._next_search: dict[int, float] = {}

    def due(self, settled_ms: int) -> list[list[Due]]:
        """In parts, so that the first alert need not wait for the last term."""
        with self._store.reading() as connection:
            held = unfilled_terms(connection, NEEDED_PAST_MS)
            due = windows.due_windows(connection, self._width, self._grace, settled_ms, held)
        places = {term: at for at, term in enumerate(dict.fromkeys(window.term for window in due))}
        parts = defaultdict(list)
        for window in due:
            parts[places[window.term] // TERMS_AT_ONCE].append(window)
        return [*parts.values()]

    def alerts(self, due: list[Due], settled_ms: int) -> Iterator[Alert]:
        """Without their reasons. Takes out of `due` the windows that must be judged again."""
        until = (settled_ms - self._grace) // self._width * self._width
        news = defaultdict(list)
        for window in due:
            if window.is_news and window.start_ms >= now_ms() - STALE_MS:
                news[window.term].append(window.start_ms)
        for term, starts in news.items():
            started = time.monotonic()
            is_whole = started >= self._next_search.get(term, 0)
            since = 0 if is_whole else min(*starts, until - NEWS_MS - HOUR)
            if find_alerts(self._store, [term], until, since):
                due[:] = [window for window in due if window.term != term]
                continue
            if is_whole and (seconds := time.monotonic() - started) > 1:
                self._next_search[term] = started + seconds / SEARCH_SHARE
            with self._store.reading() as connection:
                found = kept_alerts(connection, Filter(terms=[term], since_ms=min(starts)))
            for kept in found:
                since, end = (
                    milliseconds(kept.alert.since or kept.alert.start),
                    milliseconds(kept.alert.end),
                )
                if not kept.published and any(
                    since - self._width < start < end for start in starts
                ):
                    yield kept.alert

    def windows(self, due: Sequence[Due]) -> list[TrendWindow]:
        with self._store.reading() as connection:
            return windows.outdated_windows(connection, due, self._width)

    def done(self, due: Sequence[Due]) -> None:
        with self._store.writing() as connection:
            windows.forget_changes(connection, due)

    def ongoing(self) -> set[tuple[str, str]]:
        """The term and direction of each alert that is not over."""
        with self._store.reading() as connection:
            found = kept_alerts(connection, Filter(since_ms=now_ms() - 60 * DAY))
        return {(k.alert.term, k.alert.direction) for k in found if k.published and k.is_open}
