"""A report as one HTML page, with no script and nothing to fetch. The app shares its parts."""

import re
from datetime import datetime, timedelta, tzinfo
from functools import cache
from pathlib import Path
from typing import Any

from babel import Locale
from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from moodstream.feeds.unicode import printable, readable
from moodstream.report import charts
from moodstream.report.building import MOST_SECTIONS
from moodstream.report.data import Report
from moodstream.report.summary import signed, trend_of
from moodstream.store.terms import ALL_POSTS

# The others are in the table, and in the report's data.
MOST_LINES, MOST_ALERTS = 8, 12
TEMPLATES = Path(__file__).with_name("templates")
REASONS = {
    "promotion": "adverts and spam",
    "own_account": "from its own accounts",
    "repeat": "repeats by one author",
    "irrelevant": "marked as irrelevant",
}
_SHORT = {"minute": "%H:%M", "hour": "%H:%M\n%-d %b", "month": "%b %Y", "year": "%Y"}
_WHOLE = {"minute": "%-d %b %Y, %H:%M", "hour": "%-d %b %Y, %H:%M", "month": "%B %Y", "year": "%Y"}
_WEB_LINK = re.compile(r"https?://[^\s/]\S*", re.IGNORECASE)


@cache
def environment(*folders: Path) -> Environment:
    """Its templates need `zone`, `report` and `link`, of which the last two may be None."""
    found = Environment(
        loader=FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters |= {
        "count": lambda number: f"{number:,.0f}",
        "percent": lambda share: "<1%" if 0 < share < 0.005 else f"{share:.0%}",
        "signed": signed,
        "plain": printable,
        "readable": readable,
        "language": _language,
        "short": _short,
        "whole": _whole,
    }
    found.tests |= {
        "thin": charts.is_thin,
        "web_link": lambda url: bool(_WEB_LINK.fullmatch(url or "")),
    }
    found.globals |= {
        "charts": charts,
        "stretch": _stretch,
        "trend_of": trend_of,
        "REASONS": REASONS,
    }
    return found


def charted(report: Report) -> dict[str, Any]:
    """What the shared parts need of a report."""
    loudest = sorted(report.terms, key=lambda term: -term.posts)[:MOST_SECTIONS]
    shown = [term for term in report.terms if term.posts and term in loudest]
    return {
        "report": report,
        "sections": shown,
        "lines": [t for t in shown if t in loudest[:MOST_LINES]],
    }


def render(report: Report, zone: tzinfo, title: str | None = None) -> str:
    alerts = [alert for term in report.terms for alert in term.alerts]
    return (
        environment()
        .get_template("page.html")
        .render(
            **charted(report),
            zone=zone,
            link=None,
            title=title or title_of(report),
            alerts=sorted(alerts, key=lambda alert: alert.start)[-MOST_ALERTS:],
            alert_count=len(alerts),
        )
    )


def title_of(report: Report) -> str:
    names = [term.term for term in report.terms]
    if names == [ALL_POSTS]:
        return "How people feel"
    *others, last = names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more"]
    return f"How people feel about {', '.join(others)}{' and ' if others else ''}{last}"


def _language(code: str) -> str:
    return Locale("en").languages.get(code, code)


@pass_context
def _short(context: Context, time: datetime) -> str:
    return time.astimezone(context["zone"]).strftime(_SHORT.get(context["report"].period, "%-d %b"))


@pass_context
def _whole(context: Context, time: datetime, period: str | None = None) -> str:
    form = _WHOLE.get(period or context["report"].period, "%-d %B %Y")
    return time.astimezone(context["zone"]).strftime(form)


@pass_context
def _stretch(context: Context, start: datetime, end: datetime) -> str:
    first, last = (time.astimezone(context["zone"]) for time in (start, end))
    if (
        end - start < timedelta(days=3)
        and (first.hour, first.minute, last.hour, last.minute) != (0,) * 4
    ):
        until = f"{last:%H:%M}" if first.date() == last.date() else _whole(context, end, "minute")
        return f"{_whole(context, start, 'minute')} to {until}"
    days = (_whole(context, time, "day") for time in (start, end - timedelta(seconds=1)))
    return " to ".join(dict.fromkeys(days))
