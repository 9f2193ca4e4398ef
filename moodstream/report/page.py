"""A report as one HTML page, with no script and nothing to fetch."""

from datetime import datetime, timedelta, tzinfo
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from moodstream.feeds.unicode import printable
from moodstream.report import charts
from moodstream.report.data import Report
from moodstream.report.heard import ALL_POSTS

# The others are in the table, and in the report's data.
MOST_LINES, MOST_SECTIONS, MOST_ALERTS = 8, 20, 12
_SHORT = {"minute": "%H:%M", "hour": "%H:%M\n%-d %b", "month": "%b %Y", "year": "%Y"}
_WHOLE = {"minute": "%-d %b %Y, %H:%M", "hour": "%-d %b %Y, %H:%M", "month": "%B %Y", "year": "%Y"}


def render(report: Report, zone: tzinfo, title: str | None = None) -> str:
    def short(time: datetime) -> str:
        return time.astimezone(zone).strftime(_SHORT.get(report.period, "%-d %b"))

    def whole(time: datetime, period: str = report.period) -> str:
        return time.astimezone(zone).strftime(_WHOLE.get(period, "%-d %B %Y"))

    def stretch(start: datetime, end: datetime) -> str:
        if end - start < timedelta(hours=23) or report.period in ("minute", "hour"):
            same_day = whole(start, "day") == whole(end, "day")
            until = f"{end.astimezone(zone):%H:%M}" if same_day else whole(end, "minute")
            return f"{whole(start, 'minute')} to {until}"
        return " to ".join(dict.fromkeys((whole(start), whole(end - timedelta(seconds=1)))))

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count": lambda number: f"{number:,.0f}",
        "percent": lambda share: "<1%" if 0 < share < 0.005 else f"{share:.0%}",
        "signed": _signed,
        "plain": printable,
        "short": short,
        "whole": whole,
    }
    loudest = sorted(report.terms, key=lambda term: -term.posts)[:MOST_SECTIONS]
    shown = [term for term in report.terms if term in loudest and term.posts]
    alerts = [alert for term in report.terms for alert in term.alerts]
    return environment.get_template("page.html").render(
        report=report,
        title=title or _title([term.term for term in report.terms]),
        sections=shown,
        lines=[term for term in shown if term in loudest[:MOST_LINES]],
        alerts=sorted(alerts, key=lambda alert: alert.start)[-MOST_ALERTS:],
        alert_count=len(alerts),
        charts=charts,
        stretch=stretch,
    )


def _signed(score: float | None) -> str:
    if score is None:
        return "–"
    return f"{score:+.2f}".replace("-", "−") if round(score, 2) else "0.00"


def _title(names: list[str]) -> str:
    if names == [ALL_POSTS]:
        return "How people feel"
    *others, last = names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more"]
    return f"How people feel about {', '.join(others)}{' and ' * bool(others)}{last}"
