import math

import numpy as np
import pytest

from moodstream.analysis.alarm import HISTORY, Alarm
from moodstream.analysis.tally import tally

MIXED, LIKED, ANGRY = np.array([(0.2, 0.45, 0.35), (0.03, 0.07, 0.9), (0.85, 0.12, 0.03)])
LABELS = ("negative", "neutral", "positive")


def alerts(feed, windows, seed=0, drift=0):
    """`feed` gives a window's mean number of posts with each label."""
    rng, alarm, history, found = np.random.default_rng(seed), Alarm(), [], []
    for at in range(windows):
        kinds = np.repeat([0, 1, 2], rng.poisson(feed(at)))
        scores = (kinds - 1) * 0.8 + rng.normal(rng.normal(0, drift), 0.1, len(kinds))
        verdicts = [(LABELS[k], s) for k, s in zip(kinds, scores.clip(-1, 1), strict=True)]
        history.append((at, tally(verdicts)))
        if verdicts and (finding := alarm.judge("a", history[-HISTORY - 1 :])):
            found.append((at, finding.direction, finding.causes))
    return found


def rhythm(day):
    return lambda at: 1 + 0.8 * math.sin(2 * math.pi * at / day)


@pytest.mark.parametrize(
    ("feed", "drift"),
    [
        (lambda _: 3 * MIXED, 0),
        (lambda _: 8 * LIKED, 0),
        (lambda _: 500 * MIXED, 0.07),
        (lambda at: 50 * rhythm(24)(at) * (MIXED + ANGRY), 0),
        (lambda at: 50 * rhythm(288)(at) * (MIXED + ANGRY), 0),
        (lambda at: (200 if at % 150 > 100 else 10) * MIXED, 0),
    ],
    ids=["small", "skewed", "drifting", "hours of a day", "minutes of a day", "office hours"],
)
def test_a_quiet_feed_raises_no_alert(feed, drift):
    assert alerts(feed, 400, drift=drift) == []


@pytest.mark.parametrize("length", [1, 15, 75])
@pytest.mark.parametrize(
    ("usual", "crisis", "cause"),
    [
        (10 * ANGRY, 80 * ANGRY, "surge"),
        (10 * MIXED, 10 * MIXED + 50 * ANGRY, "surge"),
        (0.05 * MIXED, 80 * ANGRY, "surge"),
        (20 * LIKED, 20 * ANGRY, "mood"),
    ],
    ids=["more of the same", "complaints on top", "hardly a past", "same volume"],
)
def test_a_sudden_crisis_is_one_alert_at_once_and_its_end_is_none(usual, crisis, cause, length):
    feed = lambda at: crisis if 40 <= at < 40 + length else usual  # noqa: E731
    ((at, direction, causes),) = alerts(feed, 100 + length)
    assert (at, direction, cause in causes) == (40, "negative", True)


@pytest.mark.parametrize("onset", [0, 60])
def test_a_slow_slide_is_one_alert(onset):
    def feed(at):
        share = min(max((at - onset) / 60, 0), 1)
        return 20 * ((1 - share) * LIKED + share * ANGRY)

    ((at, direction, _),) = alerts(feed, 220)
    assert (onset < at < onset + 40, direction) == (True, "negative")


def test_a_second_crisis_and_a_turn_for_the_better_are_alerts_of_their_own():
    moods = {40: ANGRY, 41: ANGRY, 70: ANGRY, 100: LIKED}
    found = alerts(lambda at: 80 * moods.get(at, MIXED), 130)
    assert [alert[:2] for alert in found] == [(40, "negative"), (70, "negative"), (100, "positive")]


def test_a_busy_terms_first_partly_seen_window_is_no_measure_for_its_second():
    assert alerts(lambda at: (150 if at else 2) * (MIXED + ANGRY), 20) == []
