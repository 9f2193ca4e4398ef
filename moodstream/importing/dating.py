"""The times of a file's posts. Together they say whether the day or the month comes first."""

from datetime import tzinfo
from functools import lru_cache
from typing import Any

from moodstream.errors import BadQuery
from moodstream.feeds.dates import Order, Readings, read_date
from moodstream.feeds.files.tables import column_key
from moodstream.feeds.posts import Fields
from moodstream.records.scored import UNDATED
from moodstream.records.trends import milliseconds

# Where exports keep the time, the most telling first.
_NAMES = """
created_at tweet_created created created_utc created_time created_date create_time_iso create_time
review_submit_date_and_time review_date published_at published posted_at posted timestamp
datetime date
""".replace("_", "").split()


def date_in(fields: Fields) -> str:
    """As it is written, in `created_at` or else under a usual name, also in `meta`."""
    if (given := fields.get("created_at")) not in (None, ""):
        return str(given)
    meta: Any = fields.get("meta")
    others = (meta if isinstance(meta, dict) else {}) | fields
    keyed = {
        column_key(name).replace("_", ""): value  # createdAt is created_at
        for name, value in others.items()
        if value not in (None, "")
    }
    name = next((name for name in _NAMES if name in keyed), None)
    time = keyed.get("time", "") if name == "date" and ":" not in str(keyed[name]) else ""
    return f"{keyed[name]} {time}".strip() if name else ""


class Dates:
    """Raises BadQuery where it would have to guess."""

    def __init__(self, zone: tzinfo, order: Order | None) -> None:
        self._zone, self._order = zone, order
        # The first date that can be read day first only, month first only, and either way.
        self._first: dict[tuple[bool, bool], str] = {}

    def note(self, line: int, text: str) -> Readings:
        found = _read(text, self._zone)
        if found.dmy != found.mdy:
            self._first.setdefault((bool(found.dmy), bool(found.mdy)), f"{text!r} on line {line}")
        return found

    def is_unsure(self, found: Readings) -> bool:
        """Then it has to wait for the file's end."""
        return self._order is None and None not in found and found.dmy != found.mdy

    def settle(self) -> None:
        if self._order or not (unsure := self._first.get((True, True))):
            return
        day_first, month_first = self._first.get((True, False)), self._first.get((False, True))
        if bool(day_first) == bool(month_first):
            mixed = f", and {day_first} disagrees with {month_first}" if day_first else ""
            raise BadQuery(
                f"the date {unsure} may have the day or the month first{mixed}. "
                "Say which with --date-order dmy or --date-order mdy"
            )
        self._order = "dmy" if day_first else "mdy"

    def time_ms(self, text: str) -> int:
        dmy, mdy = _read(text, self._zone)
        chosen = (dmy or mdy) if self._order == "dmy" else (mdy or dmy)
        return milliseconds(chosen) if chosen else UNDATED


_read = lru_cache(5000)(read_date)
