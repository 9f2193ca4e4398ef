"""Each watched term's latest window, for Prometheus."""

from collections.abc import Collection
from itertools import product

from moodstream.records.trends import Alert, Trend, TrendWindow
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.storing import metrics

# A term with no posts has no window, and its last one must not stand for ever.
WINDOWS_SHOWN = 2
_DIRECTIONS = ("negative", "positive")


class TermGauges:
    def __init__(self, settings: WorkerSettings) -> None:
        # Only the operator's own terms become labels, whatever the topic holds.
        self._terms = set[str]()
        self._lifetime = WINDOWS_SHOWN * settings.trend_seconds + settings.trend_grace_seconds
        self._shown: dict[str, tuple[TrendWindow, float]] = {}
        self._ongoing = set[tuple[str, str]]()

    def watch(self, terms: Collection[str]) -> None:
        for term in self._terms.difference(terms):
            self._hide(term)
            for series, direction in product(
                (metrics.TERM_ALERTS, metrics.TERM_IN_ALERT), _DIRECTIONS
            ):
                series.remove(term, direction)
        for labels in product({*terms} - self._terms, _DIRECTIONS):
            metrics.TERM_ALERTS.labels(*labels)
            metrics.TERM_IN_ALERT.labels(*labels)
        self._terms = set(terms)

    def show_episodes(self, ongoing: set[tuple[str, str]]) -> None:
        ongoing = {labels for labels in ongoing if labels[0] in self._terms}
        for labels in self._ongoing ^ ongoing:
            if labels[0] in self._terms:
                metrics.TERM_IN_ALERT.labels(*labels).set(labels in ongoing)
        self._ongoing = ongoing

    def show(self, trend: Trend, now: float) -> None:
        if (term := trend.term) not in self._terms:
            return
        if isinstance(trend, Alert):
            metrics.TERM_ALERTS.labels(term, trend.direction).inc()
        elif term not in self._shown or trend.start >= self._shown[term][0].start:
            self._hide(term)
            self._shown[term] = trend, now
            for label, count in trend.labels.items():
                metrics.TERM_POSTS.labels(term, label).set(count)
            if trend.mean_score is not None:
                metrics.TERM_SCORE.labels(term).set(trend.mean_score)

    def expire(self, now: float) -> None:
        for term, (_, since) in list(self._shown.items()):
            if now - since > self._lifetime:
                self._hide(term)

    def clear(self) -> None:
        self.expire(float("inf"))
        self.show_episodes(set())

    def _hide(self, term: str) -> None:
        """By its exact labels, since a search for them would pass over every term's."""
        if shown := self._shown.pop(term, None):
            for label in shown[0].labels:
                metrics.TERM_POSTS.remove(term, label)
            if shown[0].mean_score is not None:
                metrics.TERM_SCORE.remove(term)
