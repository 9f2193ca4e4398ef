"""From a store's changes to the records that the leader publishes."""

import asyncio

import msgspec
import pytest
from rich.console import Console

from moodstream.cli.trend_table import TrendTable
from moodstream.feeds.terms import Terms
from moodstream.records.trends import Alert, Example, milliseconds, read_trend
from moodstream.store.alerts import keep_published
from moodstream.store.database import Store, now_ms, set_state
from moodstream.store.terms import id_of_name, track
from moodstream.store.windows import keep_windows
from moodstream.stream.settings import ScoringSettings, WorkerSettings
from moodstream.stream.storing.judging import fill_terms
from moodstream.stream.storing.metrics import REGISTRY
from moodstream.stream.trends.closing import Closing
from moodstream.stream.trends.gauges import TermGauges
from tests.stored import HOUR, MINUTE, put, scored

FIRST = (now_ms() - 20 * HOUR) // HOUR * HOUR


class Leader:
    def __init__(self, store):
        self.store, self.count = store, 0

    def fill(self, minute, count, score=0.5, term="acme", late=0, **fields):
        time, self.count = FIRST + minute * MINUTE, self.count + count
        ids = range(self.count - count, self.count)
        posts = [scored(n, f"Acme {n}", score, time, [term], time + late, **fields) for n in ids]
        put(self.store, *posts, live=True)
        return posts

    def close(self):
        """What it publishes, which then comes back from the topic. Each call is a new leader."""
        closing, published = Closing(self.store, MINUTE, 0), []
        for due in closing.due(now := now_ms()):
            published += [*closing.alerts(due, now), *closing.windows(due)]
            closing.done(due)
        with self.store.writing() as connection:
            for trend in published:
                if isinstance(trend, Alert):
                    keep_published(connection, id_of_name(trend.term), trend, now)
                else:
                    keep_windows(connection, [(trend, now)])
        return published

    def counts(self):
        return [(t.term, (milliseconds(t.start) - FIRST) // MINUTE, t.posts) for t in self.close()]

    def alerts(self):
        found = (trend for trend in self.close() if isinstance(trend, Alert))
        return [(milliseconds(alert.start) - FIRST) // MINUTE for alert in found]

    def calm(self, minutes, **options):
        return [
            post
            for minute in minutes
            for count, score in ((4, 0.6), (1, -0.6))
            for post in self.fill(minute, count, score, **options)
        ]


@pytest.fixture
def leader(store):
    return Leader(store)


def burst(term):
    with Store.temporary() as store:
        leader = Leader(store)
        for minute in range(3):
            leader.fill(minute, 20 * (minute + 1), 0.67, term)
        leader.fill(3, 80, -0.9, term)
        alert, *windows = leader.close()
    return [*windows, alert]


def test_a_late_post_an_edit_and_a_repeat_rewrite_only_what_they_change(leader):
    first, *others = leader.fill(0, 3)
    assert [window.labels for window in leader.close()] == [
        {"negative": 0, "neutral": 0, "positive": 3}
    ]
    again = [msgspec.structs.replace(post, published_ms=now_ms()) for post in others]
    put(leader.store, *again, live=True)
    assert leader.counts() == []
    leader.fill(0, 2, late=19 * HOUR)
    put(leader.store, scored(first.id, time=FIRST + 35 * MINUTE, terms=["rival"]), live=True)
    assert sorted(leader.counts()) == [("acme", 0, 4), ("rival", 0, 1)]


def test_a_store_that_began_later_does_not_put_its_part_for_a_whole_window(leader, tmp_path):
    leader.fill(0, 60)
    (whole,) = leader.close()
    with Store(str(tmp_path / "new.db")) as store:
        with store.writing() as connection:
            keep_windows(connection, [(whole, now_ms() - HOUR)])
            set_state(connection, complete_ms=now_ms())
        (other := Leader(store)).fill(0, 1)
        other.fill(1, 1)
        assert other.counts() == [("acme", 1, 1)]


def test_a_crisis_alerts_once_however_late_posts_move_its_beginning(leader):
    leader.calm(range(30))
    assert leader.alerts() == []
    leader.fill(31, 30, -0.9, late=HOUR)  # in an hourly batch
    assert leader.alerts() == [31]
    leader.fill(30, 30, -0.9, late=HOUR)
    leader.fill(32, 90, -0.9)
    assert leader.alerts() == []


def test_a_backfill_and_a_feed_that_catches_up_alert_nobody_and_hide_no_crisis(leader):
    posts = leader.calm(range(30), late=19 * HOUR) + leader.fill(30, 60, -0.9, late=19 * HOUR)
    assert leader.alerts() == []
    leader.calm(range(1000, 1030))
    leader.calm(range(1030, 1040), late=10 * MINUTE)
    put(
        leader.store, *(msgspec.structs.replace(p, published_ms=now_ms()) for p in posts), live=True
    )
    assert leader.alerts() == []
    leader.fill(1040, 40, -0.9)
    assert leader.alerts() == [1040]


def test_a_new_term_and_a_new_model_alert_nobody(leader):
    leader.fill(0, 80, -0.9, "new")
    leader.calm(range(30), model="one")
    leader.fill(30, 30, -0.9, model="another")
    assert leader.alerts() == []


def test_a_term_that_is_watched_again_gets_its_gap_filled_before_it_counts(leader):
    def watch(listing):
        with leader.store.writing() as connection:
            track(connection, Terms(listing), watched=True)

    watch("acme")
    leader.fill(0, 20, -0.9)
    leader.close()
    watch("other")
    gap = (
        scored(f"g{n}", "Bad", -0.9, FIRST + n * 3000, (), about=["ACME"]) for n in range(20, 1000)
    )
    put(leader.store, *gap, live=True)
    watch("other,acme")
    leader.fill(50, 20, -0.9)
    assert leader.close() == []
    asyncio.run(fill_terms(leader.store, ScoringSettings(post_model="/no/model")))
    assert leader.counts() == [("acme", minute, 20) for minute in range(1, 51)]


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
    assert alert.endswith("next to none), and its mood fell from +0.67 to -0.90")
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
