"""What a record carries along when it is moved to `videos` or replayed."""

import time
from typing import Any

# The id of a post that has none of its own: the place where it was first read.
ORIGIN = "moodstream-origin"
ORIGIN_BYTES = 300
# The first record's Kafka timestamp. As the new one's own, it would shorten its retention.
PUBLISHED = "moodstream-published"
MOST_AHEAD_MS = 3_600_000


def carried_headers(origin: str | None, published: int) -> list[tuple[str, bytes]]:
    return [(PUBLISHED, b"%d" % published), *([(ORIGIN, origin.encode())] if origin else [])]


def origin_of(record: Any) -> str:
    carried = dict(record.headers or ()).get(ORIGIN) or b""
    place = f"{record.topic}:{record.partition}:{record.offset}"
    return carried[:ORIGIN_BYTES].decode(errors="replace") or place


def published_ms(headers: Any, timestamp_ms: int) -> int:
    carried = dict(headers or ()).get(PUBLISHED) or b""
    found = int(carried) if carried.isdigit() and len(carried) < 20 else timestamp_ms
    now = int(time.time() * 1000)
    # A window far in the future would never close.
    return found if 0 <= found <= now + MOST_AHEAD_MS else now
