"""Fetching media by URL, within the address rules and the limits."""

import asyncio
import io
import socket
import time
from functools import partial
from ipaddress import ip_network

import aiohttp
from cachetools import TTLCache
from yarl import URL

from moodstream.feeds.bugs import is_out_of_resources
from moodstream.feeds.media import MediaError, check_size
from moodstream.stream import metrics
from moodstream.stream.media.addresses import host_of, is_allowed
from moodstream.stream.rate_limits import LONGEST_SECONDS, seconds_to_reset
from moodstream.stream.settings import ScoringSettings

ATTEMPTS = 3
FIRST_PAUSE_SECONDS = 0.25
# At the full deadline each, the posts of a host that hangs would pile up until they block the rest.
TIMEOUTS_TO_SUSPECT = 4
SUSPECTS_SHARE = 1 / 15
SUSPECTED_SECONDS = 120
# Of the deadline, what may go into waiting for a host's rate limit.
WAITING_SHARE = 3 / 4
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
_REFUSAL = "`url` leads to an address that is not public (see --allowed-networks)"


class _PassingError(MediaError):
    """Worth another try."""


class Downloader:
    def __init__(self, settings: ScoringSettings) -> None:
        self._settings = settings
        self._allowed = [ip_network(part) for part in settings.allowed_networks.split(",") if part]
        self._timeouts: TTLCache[str, int] = TTLCache(10_000, SUSPECTED_SECONDS)
        self._resets: TTLCache[URL, float] = TTLCache(10_000, LONGEST_SECONDS)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=self._checked_socket),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "moodstream", "Accept-Encoding": "identity"},
            timeout=aiohttp.ClientTimeout(),
        )

    async def close(self) -> None:
        await self._session.close()

    async def save(self, url: str, file: io.BufferedIOBase, limit: int, seconds: float) -> None:
        """The deadline covers every redirect and retry."""
        host = host_of(url)
        suspect = self._timeouts.get(host, 0) >= TIMEOUTS_TO_SUSPECT
        seconds *= SUSPECTS_SHARE if suspect else 1
        heed = partial(self._heeding_rate_limit, time.monotonic() + seconds * WAITING_SHARE)
        try:
            with metrics.STAGE.labels("download").time():
                async with asyncio.timeout(seconds):
                    await self._retrying(url, limit, file, heed)
        except TimeoutError:
            if not suspect:
                self._timeouts[host] = self._timeouts.get(host, 0) + 1
            reason = ", shortened because its host keeps missing it" * suspect
            raise MediaError(f"the download passed its deadline of {seconds:g} s{reason}") from None
        self._timeouts.pop(host, None)

    async def _retrying(
        self, url: str, limit: int, file: io.BufferedIOBase, heed: aiohttp.ClientMiddlewareType
    ) -> None:
        for attempt in range(ATTEMPTS - 1):
            try:
                return await self._attempt(url, limit, file, heed)
            except _PassingError:
                file.truncate(file.seek(0))
                await asyncio.sleep(FIRST_PAUSE_SECONDS * 4**attempt)
        return await self._attempt(url, limit, file, heed)

    async def _attempt(
        self, url: str, limit: int, file: io.BufferedIOBase, heed: aiohttp.ClientMiddlewareType
    ) -> None:
        if not url.lstrip().lower().startswith(("http://", "https://")):
            raise MediaError("`url` must start with http:// or https://")
        redirects = self._settings.max_redirects
        try:
            async with self._session.get(
                url.strip(), max_redirects=redirects + 1, middlewares=[heed]
            ) as response:
                if response.status != 200:
                    kind = _PassingError if response.status in _PASSING_STATUSES else MediaError
                    raise kind(f"the server answered HTTP {response.status}")
                check_size(response.content_length or 0, limit)
                size = 0
                async for chunk in response.content.iter_chunked(1 << 16):
                    check_size(size := size + len(chunk), limit)
                    file.write(chunk)
        except aiohttp.TooManyRedirects:
            raise MediaError(f"`url` is over the limit of {redirects} redirects") from None
        except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError, ValueError):
            raise MediaError("`url`, or a redirect from it, is not a valid http(s) URL") from None
        except aiohttp.ClientError as error:
            if is_out_of_resources(error):
                raise
            if _REFUSAL in str(getattr(error, "os_error", "")):
                raise MediaError(_REFUSAL) from None
            raise _PassingError(f"the download failed: {type(error).__name__}") from None

    async def _heeding_rate_limit(
        self, wait_until: float, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Runs for each redirect too, since the limit belongs to the host that answers."""
        origin = request.url.origin()
        while (wait := (reset := self._resets.get(origin, 0)) - time.monotonic()) > 0:
            if reset > wait_until:
                raise MediaError(f"the server's rate limit (HTTP 429) lasts {wait:.0f} s more")
            await asyncio.sleep(wait)
        response = await send(request)
        if response.status == 429 and (seconds := seconds_to_reset(response.headers)):
            self._resets[origin] = time.monotonic() + seconds
        return response

    def _checked_socket(self, info: aiohttp.AddrInfoType) -> socket.socket:
        # Checked where the connection is made, the rule holds for redirects and for DNS answers
        # that change.
        family, kind, protocol, _, address = info
        if not is_allowed(str(address[0]), self._allowed):
            raise OSError(None, _REFUSAL)
        return socket.socket(family, kind, protocol)
