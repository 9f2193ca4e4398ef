import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import REGISTRY
from rich.console import Console

from moodstream.cli.trend_table import TrendTable
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.trends.gauges import TermGauges
from moodstream.stream.trends.records import Mention
from moodstream.stream.trends.shifts import has_shifted, summarise
from moodstream.stream.trends.tally import Mentions, Past, close_window

MIXED, LIKED, ANGRY = (0.2, 0.45, 0.35), (0.03, 0.07, 0.9), (0.7, 0.2, 0.1)


def draw(rng, shares, count, drift=0):
    scores = rng.choice([-0.8, 0, 0.8], count, p=shares) + rng.normal(drift, 0.1, count)
    return summarise(scores.clip(-1, 1).tolist())


def gathered(mentions):
    window = Mentions()
    for mention in mentions:
        window.add(mention)
    return window


def mention(post_id, score, at=0, terms=("acme",)):
    return Mention(post_id, at, list(terms), "negative" if score < 0 else "positive", score)


@pytest.mark.parametrize(
    ("shares", "count", "drift"),
    [(MIXED, 3, 0), (MIXED, 100, 0), (LIKED, 8, 0), (MIXED, 2000, 0.07)],
)
def test_a_steady_feed_raises_no_alert_however_small_skewed_or_drifting(shares, count, drift):
    rng = np.random.default_rng(0)
    windows = [draw(rng, shares, count, rng.normal(0, drift)) for _ in range(800)]
    assert not any(has_shifted(windows[at], windows[at - 30 : at]) for at in range(30, 800))


@pytest.mark.parametrize(
    ("usual", "now", "count"), [(MIXED, ANGRY, 60), (LIKED, ANGRY, 10), (ANGRY, LIKED, 15)]
)
def test_a_real_shift_is_nearly_always_caught(usual, now, count):
    rng = np.random.default_rng(0)
    trials = (
        has_shifted(draw(rng, now, count), [draw(rng, usual, count) for _ in range(30)])
        for _ in range(100)
    )
    assert sum(trials) >= 90


def test_nothing_is_unusual_before_anything_is_usual():
    assert not has_shifted(summarise([-1] * 500), [summarise([1] * 29)])


@given(st.lists(st.floats(-1, 1), min_size=1), st.randoms())
def test_repeats_and_order_change_nothing(scores, rng):
    once = [mention(str(at), score, at) for at, score in enumerate(scores)]
    again = once + rng.choices(once, k=5)
    rng.shuffle(again)
    (expected,), (found,) = (close_window(0, 1000, gathered(m), []) for m in (once, again))
    assert found == expected
    assert found.posts == sum(found.labels.values()) == len(scores)


def test_an_edit_replaces_its_post_and_a_post_counts_in_one_window_only():
    earlier = Past(gathered([mention("old", 0.5)]))
    mentions = [
        mention("a", -0.5, at=9, terms=["acme", "b"]),
        mention("a", 0.9, at=2),
        mention("old", 0.5),
    ]
    acme, b = close_window(1000, 2000, gathered(mentions), [earlier])
    assert (acme.labels, acme.mean_score, b.posts) == ({"negative": 1}, -0.5, 1)


def burst(term):
    rng, past, trends = random.Random(0), [], []
    for at, score in enumerate([0.7, 0.6, 0.7, -0.9]):
        count = 20 * (at + 1)
        window = gathered(mention(str(rng.random()), score, terms=[term]) for _ in range(count))
        trends += close_window(at * 60_000, (at + 1) * 60_000, window, past)
        past.append(Past(window))
    return trends


def test_the_table_shows_sparklines_the_alert_and_terms_as_plain_text():
    table, console = TrendTable(5), Console(width=80, record=True)
    for trend in burst("[red]a\x1b[2J"):
        table.add(trend)
    console.print(table)
    row, alert = (line for line in console.export_text().splitlines() if "[red]a [2J" in line)
    assert row.split()[2:] == ["80", "▃▅▆█", "100/0/0", "-0.90", "▇▇▇▁"]
    assert alert.endswith("fell from +0.67 to -0.90")


def test_gauges_show_only_watched_terms_and_only_while_fresh():
    def score(term):
        return REGISTRY.get_sample_value("moodstream_term_window_score", {"term": term})

    gauges, trends = TermGauges(WorkerSettings(terms="acme")), burst("acme")
    for trend in [*trends, trends[0], *burst("other")]:
        gauges.show(trend, now=0)
    gauges.expire(100)
    assert (score("acme"), score("other")) == (-0.9, None)
    gauges.expire(200)
    assert score("acme") is None
