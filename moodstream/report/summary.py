"""What changed, in a few plain sentences."""

import math
from collections.abc import Iterator

from moodstream.analysis.themes import VARIOUS
from moodstream.report.data import Previous, Report, TermReport, Theme
from moodstream.store.terms import ALL_POSTS

MOST_TERMS, MOST_THEMES = 4, 2
# A change is one of at least this size, and of so many standard errors.
SMALLEST_SHIFT, SMALLEST_RATIO, SMALLEST_SHARE, ERRORS = 0.05, 1.1, 0.03, 2.5
SCORE_DEVIATION = 0.65  # of real feeds' verdicts


def summary_of(report: Report) -> list[str]:
    """A paragraph for each of the terms with the most posts."""
    loudest = sorted(report.terms, key=lambda term: -term.posts)[:MOST_TERMS]
    shown = [term for term in report.terms if term in loudest and (term.posts or term.previous)]
    return [" ".join(_sentences(term, len(report.terms) > 1)) for term in shown]


def signed(score: float | None) -> str:
    if score is None:
        return "–"
    return f"{score:+.2f}".replace("-", "−") if round(score, 2) else "0.00"


def trend_of(theme: Theme, term: TermReport) -> str:
    """`new`, `rising`, `falling`, or nothing."""
    if theme.previous_posts is None or not (term.previous and term.previous.posts):
        return ""
    now, before = theme.posts, theme.previous_posts
    if not _differ(now, before) or 1 / 1.5 < (now + 1) / (before + 1) < 1.5:
        return ""
    return "falling" if now < before else "new" if before * 10 <= now else "rising"


def _sentences(term: TermReport, has_rivals: bool) -> Iterator[str]:
    name, before = "The feed" if term.term == ALL_POSTS else term.term, term.previous
    posts = f"{term.posts:,} post{'' if term.posts == 1 else 's'}"
    if not term.posts:
        yield f"{name} had no posts."
    elif not (before and before.posts):
        yield f"{name} had {posts}, with a mood of {signed(term.mean_score)}."
    else:
        yield f"{name} had {posts}, {_volume(term.posts, before.posts)}."
        yield f"Its mood {_mood(term, before)}."
        if (
            has_rivals
            and abs(change := term.share_of_voice - before.share_of_voice) >= SMALLEST_SHARE
        ):
            way = "rose" if change > 0 else "fell"
            shares = f"from {before.share_of_voice:.0%} to {term.share_of_voice:.0%}"
            yield f"Its share of voice {way} {shares}."
    complaints = [t for t in term.themes["negative"] if not t.phrase.startswith(VARIOUS)]
    growing = [theme for theme in complaints if trend_of(theme, term) in ("new", "rising")]
    for theme in sorted(growing, key=lambda theme: (theme.previous_posts or 0) - theme.posts)[
        :MOST_THEMES
    ]:
        counts = f"{theme.posts:,} posts, against {theme.previous_posts:,}"
        yield f"A {trend_of(theme, term)} complaint is “{theme.phrase}”: {counts}."
    if complaints and not growing:
        yield f"The main complaint is “{complaints[0].phrase}”."
    if crises := sum(alert.direction == "negative" for alert in term.alerts):
        yield f"It had {crises:,} negative alert{'' if crises == 1 else 's'}."


def _differ(one: int, other: int) -> bool:
    return abs(one - other) > ERRORS * math.sqrt(one + other)


def _volume(now: int, before: int) -> str:
    if not _differ(now, before) or 1 / SMALLEST_RATIO < now / before < SMALLEST_RATIO:
        return f"about as many as in the period before ({before:,})"
    if now >= 2 * before:
        return f"{now / before:,.1f} times as many as in the period before ({before:,})"
    way = "more" if now > before else "fewer"
    return f"{abs(now / before - 1):.0%} {way} than in the period before ({before:,})"


def _mood(term: TermReport, before: Previous) -> str:
    shift = (term.mean_score or 0) - (before.mean_score or 0)
    error = SCORE_DEVIATION * math.sqrt(1 / term.posts + 1 / before.posts)
    was, now = signed(before.mean_score), signed(term.mean_score)
    if abs(shift) < max(SMALLEST_SHIFT, ERRORS * error):
        return f"was {now}, no clear change from {was}"
    return f"{'rose' if shift > 0 else 'fell'} from {was} to {now}"
