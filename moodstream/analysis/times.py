"""The times that people give to narrow a search or a report."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dateutil.relativedelta import relativedelta

from moodstream.errors import BadQuery
from moodstream.feeds.dates import read_date
from moodstream.records.trends import milliseconds

WHEN = "a date such as 2026-03-01, a time ago such as 24h or 7d, or 'last week' or 'last month'"
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_CALENDAR = re.compile(r"(last|this)[ _-](day|week|month|year)")


def zone_named(name: str) -> tzinfo:
    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise BadQuery(f"the timezone {name!r} is unknown; give one such as Europe/Paris") from None


def time_range(
    since: str | None, until: str | None, zone: tzinfo, now: datetime | None = None
) -> tuple[int | None, int | None]:
    """In Unix milliseconds. "last week" is Monday to Sunday, and sets both ends."""
    local = (now or datetime.now(UTC)).astimezone(zone)
    start, end = _read("since", since, local) if since else (None, None)
    end = _read("until", until, local)[0] if until else end
    if start and end and start >= end:
        raise BadQuery("since must be earlier than until")
    return max(milliseconds(start), 1) if start else None, milliseconds(end) if end else None


def _read(name: str, given: str, now: datetime) -> tuple[datetime, datetime | None]:
    text = given.strip().lower()
    text = {"today": "this day", "yesterday": "last day"}.get(text, text)
    if ago := re.fullmatch(r"(\d{1,4}) ?([mhdw])", text):
        return now.astimezone(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])}), None
    if named := _CALENDAR.fullmatch(text):
        back = {"week": now.weekday(), "month": now.day - 1, "year": now.timetuple().tm_yday - 1}
        start = now.replace(hour=0, minute=0, second=0, microsecond=0)
        start -= timedelta(days=back.get(named[2], 0))
        step = relativedelta(**{f"{named[2]}s": 1})
        return (start - step, start) if named[1] == "last" else (start, None)
    if len(readings := set(filter(None, read_date(given, now.tzinfo or UTC)))) != 1:
        raise BadQuery(f"{name} {given!r} is not clear; give {WHEN}")
    return readings.pop(), None
