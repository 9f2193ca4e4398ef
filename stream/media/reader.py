"""A post's media as bytes, from `data`, `path` or `url`."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from io import BufferedRandom, BufferedReader
from pathlib import Path
from weakref import WeakValueDictionary

from moodstream.feeds.media import MediaError, open_path, read_inline, read_path
from moodstream.feeds.posts import Medium
from moodstream.stream.media.downloads import Downloader, host_of
from moodstream.stream.media.scratch import remove_abandoned_folders, scratch_folder
from moodstream.stream.settings import ScoringSettings

POSTS_HOLDING_MEDIA = 64
POSTS_PER_HOST = 16
CLIPS_ON_DISK = 8


class MediaReader:
    def __init__(self, settings: ScoringSettings, folder: Path | None, *, confined: bool) -> None:
        """Paths are relative to `folder`; without one, none is opened."""
        self._settings, self._folder, self._confined = settings, folder, confined
        self._downloader = Downloader(settings)
        self._holding = asyncio.Semaphore(POSTS_HOLDING_MEDIA)
        self._clips = asyncio.Semaphore(CLIPS_ON_DISK)
        remove_abandoned_folders()
        self._hosts: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def close(self) -> None:
        await self._downloader.close()

    @asynccontextmanager
    async def images(self, media: list[Medium]) -> AsyncIterator[list[bytes | MediaError]]:
        """Only so many posts hold media at once, and one slow host cannot take all the places."""
        host = next((host_of(medium.url) for medium in media if medium.url), "")
        turn = self._hosts.setdefault(host, asyncio.Semaphore(POSTS_PER_HOST))
        async with turn if host else nullcontext(), self._holding:
            yield await asyncio.gather(*map(self._image, media))

    @asynccontextmanager
    async def video(self, medium: Medium) -> AsyncIterator[tuple[Path, bytes, Path]]:
        """The clip as a file, its digest, and a folder to work in. Raises MediaError."""
        limit = self._settings.max_video_bytes
        async with self._clips:
            with scratch_folder() as folder, self._open_video(medium, folder) as file:
                if medium.data is not None:
                    file.write(read_inline(medium.data, limit))
                elif medium.url is not None:
                    seconds = self._settings.video_download_seconds
                    await self._downloader.save(medium.url, file, limit, seconds)
                file.seek(0)
                digest = await asyncio.to_thread(hashlib.file_digest, file, "sha256")
                yield Path(file.name), digest.digest(), folder

    def _open_video(self, medium: Medium, scratch: Path) -> BufferedReader | BufferedRandom:
        if medium.path is None:
            return (scratch / "clip").open("w+b")
        limit = self._settings.max_video_bytes
        return open_path(medium.path, self._media_folder(), limit, confined=self._confined)

    def _media_folder(self) -> Path:
        if self._folder is None:
            raise MediaError("a worker opens a `path` only if it has a --media-folder")
        return self._folder

    async def _image(self, medium: Medium) -> bytes | MediaError:
        limit = self._settings.max_image_bytes
        try:
            if medium.data is not None:
                return read_inline(medium.data, limit)
            if medium.url is not None:
                return await self._downloader.fetch(medium.url, limit)
            return await asyncio.to_thread(
                read_path, medium.path or "", self._media_folder(), limit, confined=self._confined
            )
        except MediaError as error:
            return error.with_traceback(None)
