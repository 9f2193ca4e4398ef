"""A post's `created_at`, as people and their tools write it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Literal, NamedTuple

from dateutil import parser

Order = Literal["dmy", "mdy"]

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_DAY_AND_MONTH = re.compile(
    r"(?:[^\W\d]+,? )?(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)[ ,T]*(.*)"
)
_YEAR_FIRST = re.compile(r"(\d{4})[/.年] ?(\d\d?)[/.月] ?(\d\d?)[.日]?(?!\d)[ ,T]*(.*)")
_OFFSET = re.compile(
    r"(?:GMT|UTC)(?=[+-]\d)| \([^()]*\)$"
)  # dateutil reads GMT+1 as an hour behind
_SPREADSHEET_DAYS, _SPREADSHEET_START = range(30_000, 80_000), datetime(1899, 12, 30)
_EPOCH_SECONDS = range(10**8, 10**10)
# Those that social media exports use. CST and IST are each three zones.
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "BST": 1, "CET": 1, "CEST": 2, "JST": 9, "KST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_NO_DATE = datetime(4, 1, 1)
_YEARS = range(1971, 2200)
LONGEST_DATE_CHARS = 100


class Readings(NamedTuple):
    """A date under either order of day and month. None where it is no date that way."""

    dmy: datetime | None
    mdy: datetime | None


def read_date(text: str, zone: tzinfo = UTC) -> Readings:
    """A time that names no zone is in `zone`."""
    text = " ".join(text[:LONGEST_DATE_CHARS].replace("·", " ").replace("@", " ").split())
    if found := _DAY_AND_MONTH.fullmatch(text):
        first, mark, second, year, time = found.groups()
        year = year if len(year) == 4 else f"20{year}"
        dmy = _instant(f"{year}-{second:0>2}-{first:0>2} {time}", zone)
        if dmy and mark == ".":  # no country puts the month first between points
            return Readings(dmy, dmy)
        return Readings(dmy, _instant(f"{year}-{first:0>2}-{second:0>2} {time}", zone))
    if found := _YEAR_FIRST.fullmatch(text):
        text = "{}-{:0>2}-{:0>2} {}".format(*found.groups())
    return Readings(moment := _instant(text, zone), moment)


def _instant(text: str, zone: tzinfo) -> datetime | None:
    try:
        moment = _parsed(text.strip())
        moment.utcoffset()  # only this refuses an offset of a day or more
    except (ValueError, ArithmeticError):
        return None
    if moment.year not in _YEARS:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _parsed(text: str) -> datetime:
    if _NUMBER.fullmatch(text) and not re.fullmatch(r"20\d{6}(\d{6})?", text):
        return _from_number(float(text.replace(",", ".")))
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    with suppress(ValueError):
        return datetime.strptime(text, "%a %b %d %H:%M:%S %z %Y")  # X's, and quick
    # dateutil would swap a day and a month that it finds out of range.
    if day := re.match(r"\d{4}-\d\d-\d\d", text):
        datetime.fromisoformat(day[0])
    return parser.parse(_OFFSET.sub("", text), default=_NO_DATE, tzinfos=_zone)


def _from_number(number: float) -> datetime:
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_START + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 10**3, 10**6, 10**9):
        if int(number / per_second) in _EPOCH_SECONDS:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError("no date")


def _zone(name: str | None, offset: int | None) -> int | None:
    if name is None or offset is not None:
        return offset
    if name not in _ZONE_HOURS:
        raise ValueError("an unknown zone")
    return _ZONE_HOURS[name] * 3600
