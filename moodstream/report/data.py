"""A report's figures. `--output report.json` is exactly this."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from typing import NamedTuple

import msgspec

from moodstream.analysis.alarm import HISTORY, Alarm
from moodstream.analysis.periods import Period, Periods
from moodstream.analysis.phrases import Phrases, Said, Usual
from moodstream.analysis.tally import Tally, tally
from moodstream.feeds.tags import TAG_COLUMNS
from moodstream.feeds.terms import Terms
from moodstream.records.results import DECIMALS
from moodstream.records.trends import Alert, Example
from moodstream.report.heard import Heard, Hearing
from moodstream.stream.trends.counting import MOST_POSTS_READ
from moodstream.stream.trends.explaining import explain

THEMES, EXAMPLES = 8, 3
MOST_USUAL_POSTS = 10_000
# Periods without a sign of it that end an alert. Ten days, as for minutes, would join two crises.
CALM = {"minute": 10, "hour": 6}
CALM_FROM_A_DAY_ON = 2


class Theme(msgspec.Struct):
    phrase: str
    posts: int
    examples: list[Example]


class PeriodFigures(msgspec.Struct):
    start: datetime
    posts: int
    mean_score: float | None
    labels: dict[str, int]


class TermReport(msgspec.Struct):
    term: str
    posts: int
    mean_score: float | None
    labels: dict[str, int]
    share_of_voice: float
    emotions: dict[str, float]  # the share of its posts that show each
    periods: list[PeriodFigures]
    alerts: list[Alert]
    themes: dict[str, list[Theme]]


class Report(msgspec.Struct, kw_only=True):
    version: int = 1
    source: str
    posts: int
    start: datetime | None
    end: datetime | None
    period: Period
    timezone: str
    notes: list[str]
    terms: list[TermReport]


class _Opinion(NamedTuple):
    """One post about one term."""

    post: Heard
    label: str
    score: float | None

    @property
    def said(self) -> Said:
        return Said(self.post.id, self.post.text, self.score)


def build_report(hearing: Hearing, zone: tzinfo, period: Period | None) -> Report:
    by_term: dict[str, list[_Opinion]] = {name: [] for name in hearing.terms.names}
    posts = [post for post in hearing.posts if any(name in by_term for name, *_ in post.verdicts)]
    for post in posts:
        for name, label, score in post.verdicts:
            if name in by_term:
                by_term[name].append(_Opinion(post, label, score))
    periods = Periods([post.time for post in posts if post.time], zone, period)
    notes = list(hearing.notes)
    if strays := sum(bool(post.time) and periods.number_of(post.time) is None for post in posts):
        notes.append(
            f"Posts dated far from all others, which count only in the totals: {strays:,}."
        )
    if unnamed := len(hearing.posts) - len(posts):
        notes.append(f"Posts that name none of the terms: {unnamed:,}.")
    usual = {label: _usual(posts, label, hearing.terms) for label in ("negative", "positive")}
    voices = sum(map(len, by_term.values())) or 1
    return Report(
        source=hearing.source,
        posts=len(posts),
        start=periods.edges[0] if periods else None,
        end=periods.edges[-1] if periods else None,
        period=periods.period,
        timezone=str(zone),
        notes=notes,
        terms=[_term(*found, voices, hearing, periods, usual) for found in by_term.items()],
    )


def _term(
    name: str,
    opinions: list[_Opinion],
    voices: int,
    hearing: Hearing,
    periods: Periods,
    usual: dict[str, Usual],
) -> TermReport:
    in_period: dict[int | None, list[_Opinion]] = defaultdict(list)
    for opinion in opinions:
        in_period[periods.number_of(opinion.post.time)].append(opinion)
    groups = [in_period[number] for number in range(len(periods))]
    whole, tallies = _tally(opinions), list(map(_tally, groups))
    if hearing.alerts is None:
        alerts = list(_alerts(name, groups, tallies, periods, hearing.terms))
    else:
        alerts = [alert for alert in hearing.alerts if alert.term == name]
    return TermReport(
        name,
        whole.posts,
        whole.mean_score,
        whole.labels,
        round(whole.posts / voices, DECIMALS),
        _emotions(opinions),
        [
            PeriodFigures(start, found.posts, found.mean_score, found.labels)
            for start, found in zip(periods.edges, tallies, strict=False)
        ],
        alerts,
        {label: _themes(opinions, label, others, hearing.terms) for label, others in usual.items()},
    )


def _tally(opinions: Sequence[_Opinion]) -> Tally:
    return tally([(opinion.label, opinion.score) for opinion in opinions])


def _emotions(opinions: Sequence[_Opinion]) -> dict[str, float]:
    judged = [found.post.feelings for found in opinions if found.post.feelings is not None]
    counts = Counter(feeling for feelings in judged for feeling in feelings)
    names = (n for n, tag in TAG_COLUMNS.items() if counts[n] or (judged and tag.reported_at_zero))
    return {name: round(counts[name] / len(judged), DECIMALS) for name in names}


def _usual(posts: Sequence[Heard], label: str, terms: Terms) -> Usual:
    """Complaints are set against all posts that do not complain, and likewise praise."""
    texts = [p.text for p in posts if p.text and all(found != label for _, found, _ in p.verdicts)]
    return Usual(texts[:: len(texts) // MOST_USUAL_POSTS + 1], terms)


def _themes(opinions: Sequence[_Opinion], label: str, usual: Usual, terms: Terms) -> list[Theme]:
    phrases = Phrases((found.said for found in opinions if found.label == label), usual, terms)
    return [Theme(*phrase) for phrase in phrases.leading(THEMES, EXAMPLES, distinct=True)]


def _alerts(
    name: str, groups: list[list[_Opinion]], tallies: list[Tally], periods: Periods, terms: Terms
) -> Iterator[Alert]:
    """Those that a worker would have raised, with the periods for its windows."""
    alarm, edges = Alarm(calm=CALM.get(periods.period, CALM_FROM_A_DAY_ON)), periods.edges
    for number in range(1, len(tallies)):
        # A gap in the file says nothing of what is usual.
        recent = range(max(number - HISTORY, 0), number + 1)
        past = [(at, tallies[at]) for at in recent if at in periods.filled]
        if tallies[number].posts and (finding := alarm.judge(name, past)):
            since, start, end = edges[finding.windows[0]], edges[number], edges[number + 1]
            alert = finding.alert(term=name, since=since, start=start, end=end)
            now = [(found.label, found.said) for at in finding.windows for found in groups[at]]
            usual = [found.post.text for at in finding.usual_windows for found in groups[at]]
            explain(alert, now, usual[-MOST_POSTS_READ:], terms)
            yield alert
