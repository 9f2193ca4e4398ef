"""Which of a Mastodon server's streams to follow. One that is turned off opens, and stays empty."""

import logging
import re
from contextlib import suppress

import msgspec

from moodstream.errors import StartupError
from moodstream.stream.ingest.timelines import TimelineClosed, Timelines

log = logging.getLogger(__name__)

_SIDES = {"local": "its own accounts", "remote": "other servers' accounts"}


class Access(msgspec.Struct):
    """For each side: `public`, `authenticated` or `disabled`. Servers before 4.5 do not say."""

    live_feeds: dict[str, str] = {}
    hashtag_feeds: dict[str, str] = {}


async def choose_streams(
    wanted: str, terms: str, access: Access, timelines: Timelines
) -> list[str]:
    """`auto` is `public`, and the terms' hashtags where the server has turned that off."""
    names = ["public"] if wanted == "auto" else wanted.replace(" ", "").split(",")
    feeds, tags = [n for n in names if n[0] != "#"], [n for n in names if n[0] == "#"]
    chosen, closed = [], []
    for feed in feeds:
        sides = [side] if (side := feed.partition(":")[2]) else list(_SIDES)
        off = await _closed_sides(["public"], sides, access.live_feeds, timelines)
        chosen += [feed] * (off != sides)
        closed += [f"its live feed of {_SIDES[side]}" for side in off]
    if closed and wanted == "auto":
        tags = hashtags_of(terms)
    if tags:
        off = await _closed_sides(tags, list(_SIDES), access.hashtag_feeds, timelines)
        chosen += tags * (off != list(_SIDES))
        closed += [f"its hashtag feeds of {_SIDES[side]}" for side in off]
    refusal = f"server has turned off {' and '.join(closed)}"
    if not chosen:
        instead = "" if tags else "follow hashtags with --mastodon-stream '#acme,#launch', "
        raise StartupError(
            f"the {refusal}. You can {instead}use an account on another --mastodon-server, or ask "
            "this one's staff for access"
        )
    if closed:
        log.warning("The %s. Only this is followed: %s", refusal, ", ".join(chosen))
    return chosen


def hashtags_of(terms: str) -> list[str]:
    """`acme corp` is `#acmecorp`. An account or an exclusion has none."""
    spellings = (part.strip() for part in re.split(r"[,|]", terms))
    tags = (re.sub(r"\W", "", s).lower() for s in spellings if not s.startswith(("@", "-")))
    return [f"#{tag}" for tag in dict.fromkeys(tags) if tag]


async def _closed_sides(
    streams: list[str], sides: list[str], access: dict[str, str], timelines: Timelines
) -> list[str]:
    async def shows_statuses(side: str) -> bool:
        """As a disabled feed does to a privileged account."""
        with suppress(TimelineClosed):
            for stream in streams:
                if await timelines.newest(stream, side):
                    return True
        return False

    return [s for s in sides if access.get(s) == "disabled" and not await shows_statuses(s)]
