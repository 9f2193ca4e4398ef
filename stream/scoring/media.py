"""A post's media as bytes, from `data`, `path` or `url`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from feeds.media import MediaError, read_inline, read_path
from feeds.posts import Medium
from stream.scoring.downloads import Downloader
from stream.settings import ScoringSettings

POSTS_HOLDING_MEDIA = 64
POSTS_PER_HOST = 16


class MediaReader:
    def __init__(self, settings: ScoringSettings, folder: Path | None, *, confined: bool) -> None:
        """Paths are relative to `folder`; without one, none is opened."""
        self._settings, self._folder, self._confined = settings, folder, confined
        self._downloader = Downloader(settings)
        self._holding = asyncio.Semaphore(POSTS_HOLDING_MEDIA)
        self._hosts: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def close(self) -> None:
        await self._downloader.close()

    @asynccontextmanager
    async def images(self, media: list[Medium]) -> AsyncIterator[list[bytes | MediaError]]:
        """Only so many posts hold media at once, and one slow host cannot take all the places."""
        host = next((_host(medium.url) for medium in media if medium.url), "")
        turn = self._hosts.setdefault(host, asyncio.Semaphore(POSTS_PER_HOST))
        async with turn if host else nullcontext(), self._holding:
            yield await asyncio.gather(*map(self._image, media))

    async def _image(self, medium: Medium) -> bytes | MediaError:
        limit = self._settings.max_image_bytes
        try:
            if medium.data is not None:
                return read_inline(medium.data, limit)
            if medium.url is not None:
                return await self._downloader.fetch(medium.url, limit)
            if self._folder is None:
                raise MediaError("a worker opens a `path` only if it has a --media-folder")
            return await asyncio.to_thread(
                read_path, medium.path or "", self._folder, limit, confined=self._confined
            )
        except MediaError as error:
            return error.with_traceback(None)


def _host(url: str) -> str:
    try:
        return urlsplit(url).netloc
    except ValueError:
        return ""
