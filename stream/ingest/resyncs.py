"""Old posts that Jetstream sends as new.

To repair an account it sends `#sync`, and then each of its records as a `create` stamped now.
A few of those may be posts that never came before.
"""

import re
from datetime import UTC, datetime, timedelta

from cachetools import TTLCache

from moodstream.feeds.native import bluesky
from moodstream.feeds.posts import Fields

# More than the way to Jetstream takes, and than a device's clock is usually off.
LATE_MICROSECONDS = 600 * 10**6
# A resync's post of this age came long ago, or is too old to tell of anyone's mood.
STALE_MICROSECONDS = 86_400 * 10**6
RESYNC_SECONDS = 3600
# A post's key is a TID: microseconds and then ten more bits, in base 32.
_TID = re.compile(r"[2-7ab][2-7a-z]{12}")
_DIGITS = str.maketrans("234567abcdefghijklmnopqrstuvwxyz", "0123456789abcdefghijklmnopqrstuv")


class Resyncs:
    def __init__(self) -> None:
        self._accounts: TTLCache[str, bool] = TTLCache(100_000, RESYNC_SECONDS)

    def dated(self, event: Fields) -> Fields | None:
        """A late post with the time when it was written, and None for a resync's stale one."""
        account = str(event.get("did"))
        if str(event.get("$type")).endswith("#sync"):
            self._accounts[account] = True
        if event.get("operation") != "create":
            return event
        resynced, keyed = account in self._accounts, _time_in(str(event.get("rkey")))
        record = event.get("record")
        claimed = isinstance(record, dict) and bluesky.microseconds(
            {"time": record.get("createdAt")}
        )
        # The author sets both, so a post is old only if neither says otherwise.
        written = max(keyed, claimed or 0) if keyed or resynced else 0
        age = (bluesky.microseconds(event) or 0) - written
        if not written or age < LATE_MICROSECONDS:
            return event
        if resynced and age > STALE_MICROSECONDS:
            return None
        return event | {"time": iso_time(written)}


def iso_time(microseconds: int) -> str:
    moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=microseconds)
    return f"{moment:%Y-%m-%dT%H:%M:%S.%f}Z"


def _time_in(key: str) -> int:
    return int(key.translate(_DIGITS), 32) >> 10 if _TID.fullmatch(key) else 0
