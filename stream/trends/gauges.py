"""Each watched term's latest window, for Prometheus."""

from datetime import datetime

from moodstream.feeds.terms import Terms
from moodstream.stream import metrics
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.trends.records import Alert, Trend

# A term with no posts has no window, and its last one must not stand for ever.
WINDOWS_SHOWN = 2


class TermGauges:
    def __init__(self, settings: WorkerSettings) -> None:
        # Only the operator's own terms become labels, whatever the topic holds.
        self._terms = set(Terms(settings.terms).names)
        self._lifetime = WINDOWS_SHOWN * settings.trend_seconds + settings.trend_grace_seconds
        self._shown: dict[str, tuple[datetime, float]] = {}
        for term in self._terms:
            for direction in ("negative", "positive"):
                metrics.TERM_ALERTS.labels(term, direction)

    def show(self, trend: Trend, now: float) -> None:
        if (term := trend.term) not in self._terms:
            return
        if isinstance(trend, Alert):
            metrics.TERM_ALERTS.labels(term, trend.direction).inc()
        elif term not in self._shown or trend.start >= self._shown[term][0]:
            self._hide(term)
            self._shown[term] = trend.start, now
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

    def _hide(self, term: str) -> None:
        self._shown.pop(term, None)
        for gauge in (metrics.TERM_POSTS, metrics.TERM_SCORE):
            gauge.remove_by_labels({"term": term})
