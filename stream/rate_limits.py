"""How long a server that answered HTTP 429 wants to be left alone."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC
from time import time

from dateutil.parser import parse

# The standard header, Bluesky's and Mastodon's.
_HEADERS = ("Retry-After", "RateLimit-Reset", "X-RateLimit-Reset")
# Their windows last 15 minutes at most. A longer wait is asked about again.
LONGEST_SECONDS = 900
# From here on, a number is a moment and not a duration.
_UNIX_TIME = 10**9


def seconds_to_reset(headers: Mapping[str, str] | None) -> float | None:
    """None if the answer does not say."""
    for name in _HEADERS:
        with suppress(KeyError, ValueError, OverflowError):
            return max(0, min(LONGEST_SECONDS, _seconds(headers or {}, name)))
    return None


def _seconds(headers: Mapping[str, str], name: str) -> float:
    try:
        # Bluesky rounds its moment down.
        moment = (number := float(headers[name])) + 1
        if number < _UNIX_TIME:
            return number
    except ValueError:
        moment = _unix_time(headers[name])
    # By the server's own clock, which ours may be far from.
    return moment - (_unix_time(headers["Date"]) if "Date" in headers else time())


def _unix_time(date: str) -> float:
    moment = parse(date)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
