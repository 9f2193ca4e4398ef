import asyncio
import io
import re
import time

import pytest
from aiohttp import web

from moodstream.feeds.media import MediaError
from moodstream.stream.media.downloads import Downloader
from moodstream.stream.settings import ScoringSettings
from tests.pictures import SUNSHINE
from tests.servers import serving


def fetch(url, allowed_networks="127.0.0.1/32", **settings):
    async def run():
        downloader = Downloader(ScoringSettings(allowed_networks=allowed_networks, **settings))
        try:
            seconds = settings.get("download_seconds", 15)
            await downloader.save(url, file := io.BytesIO(), 1_000_000, seconds)
            return file.getvalue()
        finally:
            await downloader.close()

    return asyncio.run(run())


@pytest.mark.parametrize("path", ["picture", "hops/3", "flaky"])
def test_a_download_survives_redirects_and_a_broken_connection(media_server, path):
    assert fetch(f"{media_server.url}/{path}") == SUNSHINE


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_by_default_loopback_is_never_contacted(media_server, host):
    with pytest.raises(MediaError, match="not public"):
        fetch(f"http://{host}:{media_server.server_port}/picture", allowed_networks="")
    assert media_server.requests == []


def test_a_redirect_is_held_to_the_address_rule(start_media_server):
    allowed, other = start_media_server(), start_media_server("127.0.0.2")
    with pytest.raises(MediaError, match="not public"):
        fetch(f"{allowed.url}/to/{other.url}/picture")
    assert other.requests == []


@pytest.mark.parametrize(
    ("path", "cause", "requests"),
    [
        ("status/404", "HTTP 404", 1),
        ("status/503", "HTTP 503", 3),
        ("hops/4", "3 redirects", 4),
        ("to/file:///nothing", "http", 1),
        ("endless/0", "limit of 1,000,000 bytes", 1),
    ],
)
def test_a_failed_download_names_its_cause(media_server, path, cause, requests):
    with pytest.raises(MediaError, match=cause):
        fetch(f"{media_server.url}/{path}")
    assert len(media_server.requests) == requests


def test_a_dripping_download_meets_the_deadline(media_server):
    with pytest.raises(MediaError, match=r"deadline of 0\.5 s"):
        fetch(f"{media_server.url}/endless/0.05", download_seconds=0.5)


@pytest.mark.parametrize(
    "url", ["file:///nothing", "a.jpg", "http://", "http://[", "http://\ud83d/"], ids=ascii
)
def test_what_is_not_an_http_url_is_refused(url):
    with pytest.raises(MediaError, match="http"):
        fetch(url)


def test_a_host_that_keeps_hanging_gets_less_time_until_it_answers(start_media_server, monkeypatch):
    slow, other = start_media_server(), start_media_server()
    monkeypatch.setattr("moodstream.stream.media.downloads.SUSPECTS_SHARE", 0.5)

    async def run():
        downloader = Downloader(ScoringSettings(allowed_networks="127.0.0.1/32"))

        async def shortened(server):
            with pytest.raises(MediaError, match="deadline") as failure:
                await downloader.save(f"{server.url}/held", io.BytesIO(), 10**6, 0.05)
            return "shortened" in str(failure.value)

        found = [await shortened(server) for server in (*[slow] * 5, other)]
        await downloader.save(f"{slow.url}/picture", io.BytesIO(), 10**6, 15)
        found.append(await shortened(slow))
        await downloader.close()
        return found

    assert asyncio.run(run()) == [False] * 4 + [True, False, False]


class Limited:
    """As `bsky.social`: a redirect to the account's host, which counts requests in a window."""

    def __init__(self, window):
        self.window, self.reset, self.refused = window, None, 0

    async def blob(self, _):
        self.reset = self.reset or time.time() + self.window
        if time.time() >= self.reset:
            return web.Response(body=SUNSHINE)
        self.refused += 1
        headers = {"RateLimit-Remaining": "0", "RateLimit-Reset": str(int(self.reset))}
        return web.Response(status=429, headers=headers)

    def outcomes(self, entry, urls):
        async def run():
            downloader = Downloader(ScoringSettings(allowed_networks="127.0.0.1/32"))
            async with serving({"/blob": self.blob}) as host:
                for url in urls:
                    try:
                        url = url.format(entry=entry.url, host=f"http://{host}")
                        await downloader.save(url, file := io.BytesIO(), 10**6, 60)
                        found.append(file.getvalue())
                    except MediaError as error:
                        found.append(str(error))
            await downloader.close()

        found = []
        asyncio.run(run())
        return found


def test_a_rate_limit_is_waited_out(media_server):
    limited = Limited(window=1.5)
    assert limited.outcomes(media_server, ["{entry}/to/{host}/blob"]) == [SUNSHINE]
    assert limited.refused == 1


def test_a_rate_limit_past_the_deadline_fails_at_once_and_spares_the_host(media_server):
    limited = Limited(window=300)
    urls = ["{entry}/to/{host}/blob"] * 2 + ["{host}/blob", "{entry}/picture"]
    *failures, picture = limited.outcomes(media_server, urls)
    assert all(re.search(r"rate limit.* \d{3} s", failure) for failure in failures)
    assert (limited.refused, picture) == (1, SUNSHINE)
