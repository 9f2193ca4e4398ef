"""Made-up feeds show the rules. `python -m benchmarks.alerts` judges them on real ones."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from benchmarks.alerts import episodes_of
from moodstream.analysis.series import DAY, HOUR, MINUTE, WEEK
from moodstream.analysis.spreading import spreading_at
from moodstream.analysis.times import time_range
from moodstream.records.trends import milliseconds, moment
from moodstream.store.alerts import find_alerts, kept_alerts
from moodstream.store.filters import Filter
from tests.stored import MARCH, put, scored

ONSET, END = MARCH + 5 * WEEK + 14 * HOUR, MARCH + 9 * WEEK


def feed(daily, seed=0, negative=lambda times: 0.3):
    """With a daily and a weekly rhythm, and hours that vary by more than chance."""
    rng, hours = np.random.default_rng(seed), np.arange(MARCH, END, HOUR)
    rhythm = (1 + 0.8 * np.sin((hours % DAY / DAY - 0.35) * 2 * np.pi)) * np.where(
        hours // DAY % 7 < 2, 0.6, 1.15
    )
    counts = rng.poisson(daily / 24 * rhythm * rng.gamma(15, 1 / 15, len(hours)))
    times = np.repeat(hours, counts) + rng.integers(HOUR, size=counts.sum())
    return times, np.where(
        rng.random(len(times)) < negative(times), -1, rng.integers(2, size=len(times))
    )


def with_complaints(posts, count, start=ONSET, length=4 * HOUR):
    added = np.linspace(start, start + length, count).astype(int)
    return np.concatenate([posts[0], added]), np.concatenate([posts[1], np.full(count, -1)])


def alerts(posts, start=0, end=END, known=()):
    times, sides = posts
    counts = np.stack([np.ones(len(times)), sides < 0, sides > 0, 0.8 * sides], axis=1)
    return episodes_of(times, counts, start, end, [*map(replace, known)])


BY_CHANCE = pytest.mark.xfail(reason="It once draws 13 complaints and no praise in 19 posts")


@pytest.mark.parametrize("daily", [2, pytest.param(50, marks=BY_CHANCE), 500])
def test_a_quiet_feed_raises_nothing(daily):
    assert alerts(feed(daily)) == []


@pytest.mark.parametrize("daily", [2, 50, 500])
def test_a_crisis_is_one_alert_while_it_lasts(daily):
    posts = with_complaints(with_complaints(feed(daily), 80), 200, ONSET + 4 * HOUR, DAY)
    (found,) = alerts(posts, end=ONSET + 5 * DAY)
    assert ONSET < found.raised < ONSET + 4 * HOUR and found.last > ONSET + 12 * HOUR


@pytest.mark.parametrize(
    ("negative", "within"),
    [
        (lambda times: np.where(times > ONSET, 0.7, 0.3), 8 * HOUR),
        (lambda times: 0.3 + 0.3 * np.clip((times - ONSET) / (3 * WEEK), 0, 1), 3 * WEEK),
    ],
    ids=["a sour turn", "a slow rise"],
)
def test_more_complaints_among_no_more_posts_are_one_alert(negative, within):
    (found,) = alerts(feed(200, negative=negative))
    assert ONSET < found.raised < ONSET + within


def test_a_gap_a_busy_day_and_dates_without_times_are_no_crisis():
    times, sides = feed(200, negative=lambda _: 0.7)
    running = (times < ONSET - 2 * WEEK) | (times > ONSET)
    assert alerts((times[running], sides[running])) == alerts((times // DAY * DAY, sides)) == []
    usual, (times, sides) = feed(200), feed(1500, seed=1)
    busy = (times > ONSET) & (times < ONSET + DAY)
    assert alerts((np.append(usual[0], times[busy]), np.append(usual[1], sides[busy]))) == []


def test_a_busy_term_alerts_in_its_first_hours_and_not_by_chance():
    rng = np.random.default_rng(0)
    times = np.sort(ONSET + rng.integers(4 * HOUR, size=4 * 3600))
    posts = times, rng.choice([-1, 0, 1], len(times), p=[0.3, 0.3, 0.4])
    assert alerts(posts) == []
    (found,) = alerts(with_complaints(posts, 60, ONSET + 7 * MINUTE, MINUTE - 1))
    assert found.raised == ONSET + 8 * MINUTE


def test_a_second_crisis_alerts_too():
    first, second = alerts(with_complaints(with_complaints(feed(100), 500), 60, ONSET + 4 * DAY))
    assert first.raised < ONSET + HOUR and second.since > ONSET + 3 * DAY


def test_a_store_finds_the_same_alerts_at_once_and_as_posts_arrive(store):
    def found():
        with store.reading() as connection:
            return [
                (milliseconds(kept.alert.end), kept.alert.posts)
                for kept in kept_alerts(connection, Filter())
            ]

    times, sides = posts = with_complaints(with_complaints(feed(20), 40), 30, ONSET + WEEK)
    for start, end in pairwise(
        [0, *range(ONSET - HOUR, ONSET + 9 * HOUR, HOUR // 3), ONSET + WEEK, END]
    ):
        new = np.flatnonzero((times >= start) & (times < end))
        put(store, *(scored(at, "", 0.8 * int(sides[at]), int(times[at])) for at in new))
        find_alerts(store, until_ms=end)
    expected = [(episode.raised, episode.alert.posts) for episode in alerts(posts)]
    assert found() == expected and len(expected) == 2
    put(store, scored("late", "", 0, MARCH + WEEK))
    find_alerts(store)
    again = alerts((np.append(times, MARCH + WEEK), np.append(sides, 0)))
    assert found() == [(episode.raised, episode.alert.posts) for episode in again] and again[1:]


def test_a_word_that_many_new_complaints_share_is_spreading_and_a_usual_one_is_not():
    rng = np.random.default_rng(0)
    texts = [f"late again w{rng.integers(300)}x w{rng.integers(300)}x" for _ in range(3000)]
    times = MARCH + np.arange(len(texts)) * DAY // 200
    assert len(spreading_at(times, texts)) == 0
    texts[2900:2990:3] = [f"{text} data leak" for text in texts[2900:2990:3]]
    assert 2930 < spreading_at(times, texts)[0] < 2960


@pytest.mark.parametrize(
    ("since", "expected"),
    [
        ("last week", ["03-22T23", "03-29T22"]),
        ("Last Month", ["02-28T23", "03-31T22"]),
        ("yesterday", ["03-30T22", "03-31T22"]),
        ("7d", ["03-25T12"]),
    ],
)
def test_times_by_the_calendar_follow_the_readers_clock(since, expected):
    found = time_range(since, None, ZoneInfo("Europe/Paris"), datetime(2026, 4, 1, 12, tzinfo=UTC))
    assert [f"{moment(ms):%m-%dT%H}" for ms in found if ms] == expected
