"""What a record carries along when it is moved to `videos` or replayed."""

import time
from typing import Any, NamedTuple

# The id of a post that has none of its own: the place where it was first read.
ORIGIN = "moodstream-origin"
ORIGIN_BYTES = 300
# The first record's Kafka timestamp. As the new one's own, it would shorten its retention.
PUBLISHED = "moodstream-published"
# Its offset, which tells a post from an edit in the same millisecond.
ORDER = "moodstream-order"
MOST_AHEAD_MS = 3_600_000


class Arrival(NamedTuple):
    """When a record was first published. Of a post's records, the greatest is its latest edit."""

    ms: int
    order: int


def carried_headers(origin: str | None, arrival: Arrival) -> list[tuple[str, bytes]]:
    headers = [(PUBLISHED, b"%d" % arrival.ms), (ORDER, b"%d" % arrival.order)]
    return [*headers, (ORIGIN, origin.encode())] if origin else headers


def origin_of(record: Any) -> str:
    carried = dict(record.headers or ()).get(ORIGIN) or b""
    place = f"{record.topic}:{record.partition}:{record.offset}"
    return carried[:ORIGIN_BYTES].decode(errors="replace") or place


def arrival_of(headers: Any, timestamp_ms: int, offset: int) -> Arrival:
    carried, now = dict(headers or ()), int(time.time() * 1000)
    ms = _number(carried.get(PUBLISHED), timestamp_ms)
    # A record from far in the future would outrank every later edit.
    return Arrival(
        ms if 0 <= ms <= now + MOST_AHEAD_MS else now, _number(carried.get(ORDER), offset)
    )


def _number(header: bytes | None, default: int) -> int:
    return int(header) if header and header.isdigit() and len(header) < 19 else default
