"""The times of a file's posts. Together they say whether the day or the month comes first."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import Any

from moodstream.errors import StartupError
from moodstream.feeds.dates import Order, read_date
from moodstream.feeds.files.tables import column_key
from moodstream.feeds.posts import Fields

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


def read_dates(
    written: Sequence[tuple[int, str]], zone: tzinfo, order: Order | None
) -> list[datetime | None]:
    """`written` has each date after its line. Raises StartupError where it would have to guess."""
    known = {text: read_date(text, zone) for text in {text for _, text in written}}

    def first(dmy: bool, mdy: bool) -> str | None:
        """Of the dates whose two readings differ."""
        for line, text in written:
            found = known[text]
            if found.dmy != found.mdy and (bool(found.dmy), bool(found.mdy)) == (dmy, mdy):
                return f"{text!r} on line {line}"
        return None

    if order is None and (unsure := first(dmy=True, mdy=True)):
        day_first, month_first = first(dmy=True, mdy=False), first(dmy=False, mdy=True)
        if bool(day_first) == bool(month_first):
            mixed = f", and {day_first} disagrees with {month_first}" if day_first else ""
            raise StartupError(
                f"the date {unsure} may have the day or the month first{mixed}. "
                "Say which with --date-order dmy or --date-order mdy"
            )
        order = "dmy" if day_first else "mdy"
    chosen = {
        t: (dmy or mdy) if order == "dmy" else (mdy or dmy) for t, (dmy, mdy) in known.items()
    }
    return [chosen[text] for _, text in written]
