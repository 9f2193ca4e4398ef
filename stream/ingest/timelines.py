"""Mastodon's timelines, which hold what its streams sent."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Mapping, Sequence

import aiohttp
from yarl import URL

from moodstream.feeds.posts import Fields
from moodstream.stream.rate_limits import seconds_to_reset

log = logging.getLogger(__name__)

PAGE_SIZE = 40  # the most that Mastodon gives
RETRY_SECONDS = 5


class TimelineClosed(Exception):
    """Not for this token, or not on this server."""


class Timelines:
    """A stream is `public`, `public:local`, `public:remote` or a `#hashtag`."""

    def __init__(
        self, session: aiohttp.ClientSession, server: URL, headers: Mapping[str, str]
    ) -> None:
        self._session, self._base, self._headers = session, server / "api/v1/timelines", headers

    async def newest(self, stream: str, side: str = "") -> int:
        """The id of its last status, or 0. `side` is `local` or `remote`."""
        page = await self._page(stream, {"limit": 1} | ({side: "true"} if side else {}))
        return max((number_of(status) or 0 for status in page), default=0)

    async def after(self, streams: Sequence[str], start: int) -> AsyncIterator[tuple[Fields, int]]:
        """Statuses up to the present, each with the id up to which all streams are complete."""
        ends = {stream: await self.newest(stream) for stream in streams}
        reached = {stream: start for stream, end in ends.items() if end > start}
        while reached:
            stream = min(reached, key=reached.__getitem__)
            before = reached[stream]
            page = await self._page(stream, {"limit": PAGE_SIZE, "min_id": before})
            for status in sorted(page, key=lambda status: number_of(status) or 0):
                reached[stream] = max(reached[stream], number_of(status) or 0)
                yield status, min(reached.values())
            if not before < reached[stream] < ends[stream]:
                del reached[stream]

    async def _page(self, stream: str, query: Mapping[str, str | int]) -> list[Fields]:
        url = self._base / "tag" / stream[1:] if stream[0] == "#" else self._base / "public"
        if side := stream.partition(":")[2]:
            url = url.update_query({side: "true"})
        while True:
            try:
                return await self._get(url.update_query(query))
            except aiohttp.ClientResponseError as error:
                if error.status < 500 and error.status not in (408, 429):
                    raise TimelineClosed(f"{stream} answered HTTP {error.status}") from None
                reset = seconds_to_reset(error.headers) if error.status == 429 else None
                pause, cause = reset or RETRY_SECONDS, f"HTTP {error.status}"
            except (aiohttp.ClientError, OSError) as error:
                pause, cause = RETRY_SECONDS, type(error).__name__
            log.warning("Reading the timeline again in %.0f s, after %s", pause, cause)
            await asyncio.sleep(pause)

    async def _get(self, url: URL) -> list[Fields]:
        async with self._session.get(url, headers=self._headers, raise_for_status=True) as response:
            try:
                page = await response.json(content_type=None)
            except (ValueError, RecursionError):
                page = None
        if not isinstance(page, list):
            raise TimelineClosed(f"{url.path} answered with no list of statuses")
        return [status for status in page if isinstance(status, dict)]


def number_of(status: Fields) -> int | None:
    """Mastodon's ids rise with time. Other servers with its API have ids that are no numbers."""
    return int(found) if re.fullmatch(r"[0-9]{1,19}", found := str(status.get("id"))) else None
