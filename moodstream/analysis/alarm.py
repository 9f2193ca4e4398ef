"""When a term's windows call for an alert, and when they only go on with one."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import dropwhile
from typing import NamedTuple

import msgspec

from moodstream.analysis.shifts import mood_surprise, share_surprise, surge_surprise
from moodstream.analysis.tally import Stretch, Tally
from moodstream.records.results import DECIMALS
from moodstream.records.trends import Alert, Cause, Direction

HISTORY = 90  # windows
# The latest windows are judged together in each of these numbers. The longer two find slides.
SPANS = (1, 3, 10, 30)
TO_RAISE, TO_LAST, NOTABLE = -math.log(1e-5), -math.log(0.1), -math.log(0.01)
FEWEST_USUAL_POSTS = 30
# In a large feed, any change is beyond chance. Smaller ones than these are not worth a page.
SMALLEST_SHIFT, SMALLEST_SLIDE = 0.15, 0.3
SMALLEST_SURGE, SMALLEST_SURGE_IN_THE_SAME_MOOD = 2.5, 4
FEWEST_IN_A_SURGE = 10
# With no past to go by, only a flood of complaints stands out.
FEWEST_WITH_NO_PAST, SHARE_WITH_NO_PAST = 20, 0.75
CALM = 10  # windows that end an episode
SETTLED = 60  # windows after which an episode is the new usual

History = Sequence[tuple[int, Tally]]  # by the windows' numbers, in order


class Episode(msgspec.Struct, array_like=True):
    """The windows of one alert, from its onset until the term is calm again."""

    direction: Direction
    first: int
    last: int
    span: int
    usual_score: float | None  # None if too few posts came before it

    @property
    def is_set_aside(self) -> bool:
        """Its windows do not say what is usual."""
        return self.usual_score is not None and self.last - self.first < SETTLED


class Finding(NamedTuple):
    direction: Direction
    causes: list[Cause]
    windows: list[int]
    now: Stretch
    usual_windows: list[int]
    usual: Stretch

    def alert(self, **fields: object) -> Alert:
        """`fields` give the term and the times."""
        usual_negative = self.usual.negative / max(len(self.usual), 1) * len(self.now)
        return Alert(
            posts=self.now.posts,
            direction=self.direction,
            mean_score=round(self.now.mean, DECIMALS),
            usual_score=round(self.usual.mean, DECIMALS),
            usual_posts=self.usual.posts,
            causes=self.causes,
            negative_posts=self.now.negative,
            usual_negative_posts=round(usual_negative, 1),
            **fields,  # type: ignore[arg-type]
        )


class Alarm:
    def __init__(
        self, episodes: Mapping[str, list[Episode]] | None = None, calm: int = CALM
    ) -> None:
        self.episodes, self._calm = dict(episodes or {}), calm

    def judge(self, term: str, history: History) -> Finding | None:
        """Whether the last window starts an episode. Leave out windows when no feed was running."""
        number, episodes = history[-1][0], self.episodes.get(term, [])
        if episodes and number <= episodes[-1].last:
            return None  # a late post has changed a window that is accounted for
        past = list(dropwhile(lambda window: not window[1].posts, history[-HISTORY - 1 :]))
        ongoing = self.ongoing(term, number)
        aside = [episode for episode in episodes if episode.is_set_aside]
        if ongoing:
            spans = [span for span in SPANS if span <= max(ongoing.span, 3) or ongoing not in aside]
            found = _findings(past, aside, spans, TO_LAST, ongoing)
            if any(finding.direction == ongoing.direction for finding in found):
                ongoing.last = number
                return None
        for finding in _findings(past, aside, SPANS, TO_RAISE, None):
            if ongoing and finding.direction == ongoing.direction:
                ongoing.last = number
                return None
            recent = [episode for episode in episodes if number - episode.last <= HISTORY]
            if not any(_is_recovery(finding, episode) for episode in recent):
                usual = finding.usual.mean if finding.usual.posts >= FEWEST_USUAL_POSTS else None
                onset = Episode(
                    finding.direction, finding.windows[0], number, len(finding.now), usual
                )
                self.episodes[term] = [*recent, onset]
                return finding
        return None

    def ongoing(self, term: str, number: int) -> Episode | None:
        latest = self.episodes.get(term, [])[-1:]
        return next((episode for episode in latest if number - episode.last <= self._calm), None)

    def forget_before(self, number: int) -> None:
        self.episodes = {t: found for t, found in self.episodes.items() if found[-1].last >= number}


def _findings(
    past: History, aside: list[Episode], spans: Sequence[int], bar: float, within: Episode | None
) -> Iterator[Finding]:
    """From the shortest span on. Windows that are set aside count only `within` their episode."""
    clean = [w for w in past if not any(e.first <= w[0] <= e.last for e in aside)]
    for span in spans:
        latest = ([w for w in past if w[0] >= within.first] if within else clean)[-span:]
        if len(latest) < span:
            return
        until = within.first if within and within.is_set_aside else latest[0][0]
        before = [window for window in clean if window[0] < until]
        usual_part = before[-(30 if span < 10 else 60) :]
        now, usual = (Stretch([found for _, found in part]) for part in (latest, usual_part))
        brief = not before or before[0][0] >= latest[0][0] - 1
        causes: list[Cause] = []
        if _has_shifted(now, usual, bar):
            causes.append("mood")
        direction: Direction = "positive" if causes and now.mean > usual.mean else "negative"
        if direction == "negative" and span <= 10 and _has_surged(now, before, brief, bar):
            causes.append("surge")
        if causes:
            numbers = [[number for number, _ in part] for part in (latest, usual_part)]
            yield Finding(direction, causes, numbers[0], now, numbers[1], usual)


def _has_shifted(now: Stretch, usual: Stretch, bar: float) -> bool:
    sliding, shift, last = len(now) >= 10, now.mean - usual.mean, now.windows[-1]
    return (
        usual.scored >= FEWEST_USUAL_POSTS
        and abs(shift) >= (SMALLEST_SLIDE if sliding and bar == TO_RAISE else SMALLEST_SHIFT)
        and (last.total - last.scored * usual.mean) * shift > 0  # or it is over already
        and mood_surprise(now, usual, sliding=sliding) > bar
    )


def _has_surged(now: Stretch, before: History, brief: bool, bar: float) -> bool:
    """`brief` says that the past is at most one window, which may have been only partly seen."""
    if now.negative < FEWEST_IN_A_SURGE or not now.windows[-1].negative:
        return False
    share = now.negative / now.posts
    if brief and (len(now) > 1 or now.negative < FEWEST_WITH_NO_PAST or share < SHARE_WITH_NO_PAST):
        return False
    if not before:
        return True
    # It must tower over the last few windows too, or each morning would be a surge.
    lately, usual = (Stretch([found for _, found in before[-back:]]) for back in (5, HISTORY))
    rate = max(lately.negative / len(lately), usual.negative / len(usual)) * len(now)
    if now.negative < SMALLEST_SURGE * rate:
        return False
    angrier = share_surprise(now, usual) > NOTABLE
    flood = share > 0.5 and now.negative >= SMALLEST_SURGE_IN_THE_SAME_MOOD * rate
    return (angrier or flood) and surge_surprise(now, usual) > bar


def _is_recovery(finding: Finding, episode: Episode) -> bool:
    """A return to how things were before an episode is no news."""
    if finding.direction == episode.direction or "surge" in finding.causes or episode.is_set_aside:
        return False
    if episode.usual_score is None:
        return True
    side = 1 if finding.direction == "positive" else -1
    return side * (finding.now.mean - episode.usual_score) < SMALLEST_SLIDE
