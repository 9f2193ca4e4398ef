"""Counting, from a log that is kept in memory."""

import asyncio
import time
from types import SimpleNamespace

import msgspec
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import REGISTRY
from rich.console import Console

from moodstream.cli.trend_table import TrendTable
from moodstream.feeds.posts import to_json
from moodstream.records.trends import Alert, Example, milliseconds, read_trend
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.trends.counting import Counting
from moodstream.stream.trends.gauges import TermGauges
from moodstream.stream.trends.mentions import CHECKPOINT, UNNAMED, Mention, Unnamed, key_of

MINUTE = 60_000
FIRST = int(time.time()) // 60 - 20_000


class Counted:
    """A log of mentions, and a counting worker that can be restarted."""

    def __init__(self):
        self.records, self.first, self.committed, self.reads = [], 0, 0, 0
        self.counting, self.latest = None, {}

    async def start(self):
        return self.first

    async def end(self):
        return len(self.records)

    async def read(self, first, end):
        for record in self.records[max(first, self.first) : end]:
            self.reads += 1
            yield record

    def append(self, value, key=None, window=0):
        stamp, offset = (FIRST + window) * MINUTE, len(self.records)
        self.records.append(SimpleNamespace(key=key, value=value, offset=offset, timestamp=stamp))

    def add(self, post_id, window, score=0.5, terms=("acme",), ms=0, order=0):
        published = (FIRST + window) * MINUTE + ms
        if terms:
            label = "negative" if score < 0 else "positive"
            own = [(term, label, score) for term in terms]
            mention = Mention(str(post_id), published, [*terms], "neutral", 0, order=order, own=own)
            self.append(to_json(mention), None, window)
        else:
            unnamed = Unnamed([(key_of(str(post_id)), published, order)])
            self.append(to_json(unnamed), UNNAMED, window)

    def fill(self, window, count, score=0.5, term="acme"):
        for _ in range(count):
            self.add(len(self.records), window, score, [term])

    def close(self, restart=False, width=MINUTE):
        """The records that it publishes."""

        async def run():
            if restart or not self.counting:
                self.counting = await Counting.resumed(self, width, 1000, self.committed)
            await self.counting.catch_up()
            trends = []
            while numbers := self.counting.due(float("inf")):
                windows, raised = await self.counting.close(numbers)
                trends += [*windows, *(found.alert for found in raised)]
                self.committed = len(self.records)
                self.append(to_json(self.counting.checkpoint()), CHECKPOINT)
            return trends

        trends = asyncio.run(run())
        self.latest |= {(t.term, number(t)): t for t in trends if not isinstance(t, Alert)}
        return trends

    @property
    def counts(self):
        return {key: window.posts for key, window in self.latest.items() if window.posts}


def number(trend):
    return milliseconds(trend.start) // MINUTE - FIRST


def burst(term, log=None):
    log = log or Counted()
    for window, score in enumerate([0.7, 0.6, 0.7, -0.9]):
        log.fill(window, 20 * (window + 1), score, term)
    return log.close()


def test_a_window_counts_the_terms_own_verdict():
    (log := Counted()).add("a", 0, -0.8)
    (window,) = log.close()
    assert (window.labels, window.mean_score) == ({"negative": 1}, -0.8)


COPY = st.tuples(
    st.integers(0, 5),
    st.sampled_from([0, 1, 15, 29, 30]),
    st.sampled_from([-0.5, 0.5]),
    st.sampled_from([(), ("a",), ("b",), ("a", "b")]),
)


@given(st.lists(COPY, max_size=25), st.randoms(use_true_random=False))
def test_a_post_counts_once_as_last_edited_whatever_the_order_repeats_and_restarts(copies, rng):
    expected = {}
    for post_id in range(6):
        own = [(w, ms, s, terms) for ms, (i, w, s, terms) in enumerate(copies) if i == post_id]
        *_, score, terms = max(own, default=(0, ()))
        for term in terms:
            home = min(window for window, *_, named in own if named)
            expected.setdefault((term, home), []).append(score)
    arrivals, log = [*enumerate(copies)] * 2, Counted()
    rng.shuffle(arrivals)
    for ms, (post_id, window, score, terms) in arrivals:
        log.add(post_id, window, score, terms, ms)
        if rng.random() < 0.3:
            log.close(restart=rng.random() < 0.5)
    log.close(restart=True)
    assert log.counts == {key: len(scores) for key, scores in expected.items()}
    for key, scores in expected.items():
        assert log.latest[key].mean_score == round(sum(scores) / len(scores), 4)


def test_an_edit_in_the_same_millisecond_beats_its_slower_original():
    log = Counted()
    log.add("a", 0, 0.9, order=8)
    log.add("a", 0, -0.9, order=7)
    assert [window.mean_score for window in log.close()] == [0.9]


def test_a_late_post_rewrites_its_own_window_and_raises_no_alert_again():
    log = Counted()
    assert sum(isinstance(trend, Alert) for trend in burst("acme", log)) == 1
    for restart, term, posts in ((False, "other", 1), (False, "acme", 81), (True, "acme", 82)):
        log.fill(3, 1, -0.9, term)
        assert [(t.term, number(t), t.posts) for t in log.close(restart)] == [(term, 3, posts)]


def test_a_post_from_the_future_makes_a_restart_repeat_nothing():
    (log := Counted()).add("ahead", 20_050)
    assert burst("acme", log)
    assert log.close(restart=True) == []


def test_an_old_post_is_counted_without_reading_the_log_since_then():
    log = Counted()
    for window in range(0, 3000, 30):
        log.fill(window, 100)
    log.close()
    log.add(0, 0)  # replayed
    log.add("new", 0)
    log.reads = 0
    assert [(number(t), t.posts) for t in log.close(restart=True)] == [(0, 101)]
    assert log.reads < len(log.records) / 20


def test_a_window_that_retention_has_eaten_into_is_not_replaced_by_a_part():
    burst("acme", log := Counted())
    log.first = 25
    log.fill(1, 1)
    log.fill(2, 1)
    assert [(number(t), t.posts) for t in log.close(restart=True)] == [(2, 61)]


def test_the_first_format_of_the_log_and_its_plain_offset_are_taken_over():
    log = Counted()
    for post_id, window in enumerate([0, 0, 1, 1]):
        old = {"id": str(post_id), "published_ms": (FIRST + window) * MINUTE, "terms": ["acme"]}
        log.append(to_json(old | {"label": "negative", "score": -0.5, "version": 1}))
    log.append(b"not ours")
    log.committed = 2
    assert [(number(t), t.labels) for t in log.close()] == [(1, {"negative": 2})]
    log.fill(0, 1)
    assert [(number(t), t.posts) for t in log.close(restart=True)] == [(0, 3)]


def test_another_length_of_window_counts_on_from_where_the_last_stopped():
    burst("acme", log := Counted())
    log.fill(500, 7)
    assert [trend.posts for trend in log.close(restart=True, width=10 * MINUTE)] == [7]


def test_an_alert_of_the_first_format_is_read():
    alert = read_trend(
        b'{"kind": "alert", "version": 1, "term": "acme", "start": "2026-11-02T08:15:00Z",'
        b'"end": "2026-11-02T08:16:00Z", "posts": 120, "direction": "negative",'
        b'"mean_score": -0.34, "usual_score": 0.21, "usual_posts": 1804}'
    )
    assert alert.change == "fell from +0.21 to -0.34"


def test_the_table_shows_sparklines_the_alert_and_users_text_as_plain_text():
    table, console = TrendTable(5), Console(width=120, record=True)
    *windows, alert = burst("[red]a\x1b[2J")
    reasons = {"phrases": ["on hold"], "examples": [Example("1", "[b]no\x1b[2J", -1, 7)]}
    for trend in (*windows, msgspec.structs.replace(alert, **reasons)):
        table.add(trend)
    console.print(table)
    lines = console.export_text().splitlines()
    row, alert = (line for line in lines if "[red]a [2J" in line)
    assert row.split()[2:] == ["80", "▃▅▆█", "100/0/0", "-0.90", "▇▇▇▁"]
    assert alert.endswith(
        "80 negative posts (usually next to none), and its mood fell from +0.67 to -0.90"
    )
    assert lines[-2:] == ["  on hold", "  ×7 “[b]no [2J”"]


def test_gauges_show_only_watched_terms_and_only_while_fresh():
    def score(term):
        return REGISTRY.get_sample_value("moodstream_term_window_score", {"term": term})

    def in_alert():
        labels = {"term": "acme", "direction": "negative"}
        return REGISTRY.get_sample_value("moodstream_term_in_alert", labels)

    gauges, trends = TermGauges(WorkerSettings()), burst("acme")
    gauges.watch(["acme"])
    for trend in [*trends, trends[0], *burst("other")]:
        gauges.show(trend, now=0)
    gauges.show_episodes({("acme", "negative")})
    gauges.expire(100)
    assert (score("acme"), score("other"), in_alert()) == (-0.9, None, 1)
    gauges.expire(200)
    gauges.watch([])
    assert (score("acme"), in_alert()) == (None, None)
