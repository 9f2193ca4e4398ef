"""A post's media from `data`, `path` or `url`."""

import asyncio
import hashlib
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, nullcontext, suppress
from functools import cached_property
from io import BufferedIOBase, BufferedRandom, BufferedReader
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from moodstream.feeds.media import MediaError, open_path, read_inline
from moodstream.feeds.posts import Medium
from moodstream.stream.host.protocol import Picture
from moodstream.stream.media.addresses import host_of
from moodstream.stream.media.scratch import remove_abandoned_folders, scratch_folder
from moodstream.stream.media.spool import POSTS_ON_DISK, NoRoom, Spool
from moodstream.stream.settings import ScoringSettings
from moodstream.stream.threads import to_thread_if_large

if TYPE_CHECKING:
    from moodstream.stream.media.downloads import Downloader

POSTS_HOLDING_MEDIA = 64
POSTS_PER_HOST = 16
CLIPS_ON_DISK = 8


class MediaReader:
    def __init__(self, settings: ScoringSettings, folder: Path | None, *, confined: bool) -> None:
        """Paths are relative to `folder`; without one, none is opened."""
        self._settings, self.folder, self._confined = settings, folder, confined
        self._holding = asyncio.Semaphore(POSTS_HOLDING_MEDIA)
        self._spooling = asyncio.Semaphore(POSTS_ON_DISK)
        self._clips = asyncio.Semaphore(CLIPS_ON_DISK)
        remove_abandoned_folders()
        self._hosts: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def close(self) -> None:
        if "_downloader" in vars(self):
            await self._downloader.close()

    @cached_property
    def _downloader(self) -> "Downloader":
        # Here, because aiohttp takes a tenth of a second that text need not wait.
        from moodstream.stream.media.downloads import Downloader

        return Downloader(self._settings)

    @asynccontextmanager
    async def pictures(self, media: list[Medium]) -> AsyncIterator[list[Picture | MediaError]]:
        """Only so many posts hold media at once, and one slow host cannot take all the places."""
        host = next((host_of(medium.url) for medium in media if medium.url), "")
        turn = self._hosts.setdefault(host, asyncio.Semaphore(POSTS_PER_HOST))
        async with AsyncExitStack() as held:
            async with turn if host else nullcontext():
                await held.enter_async_context(self._holding)
                spool = await held.enter_async_context(aclosing(Spool(self._spooling)))
                # All must end before the spool's folder goes, even if one has failed.
                found = [asyncio.ensure_future(self._picture(medium, spool)) for medium in media]
                await asyncio.gather(*found, return_exceptions=True)
            yield [picture.result() for picture in found]

    @asynccontextmanager
    async def video(self, medium: Medium) -> AsyncIterator[tuple[Path, bytes, Path]]:
        """The clip as a file, its digest, and a folder to work in. Raises MediaError."""
        limit = self._settings.max_video_bytes
        async with self._clips:
            with scratch_folder() as folder, self._open_video(medium, folder) as file:
                if medium.data is not None:
                    await asyncio.to_thread(_write_inline, medium.data, limit, file)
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
        if self.folder is None:
            raise MediaError("a worker opens a `path` only if it has a --media-folder")
        return self.folder

    async def _picture(self, medium: Medium, spool: Spool) -> Picture | MediaError:
        limit = self._settings.max_image_bytes
        try:
            if (data := medium.data) is not None:
                return await to_thread_if_large(
                    len(data), lambda: Picture.of(read_inline(data, limit))
                )
            return await asyncio.to_thread(Picture.of, await self._fetch(medium, spool))
        except MediaError as error:
            return error.with_traceback(None)

    async def _fetch(self, medium: Medium, spool: Spool) -> bytes | Path:
        with suppress(NoRoom), spool.in_memory() as memory:
            await self._copy(medium, memory)
            return memory.getvalue()
        # From the start, so that waiting for a place uses up no deadline and holds no connection.
        async with spool.writing:
            with (path := await spool.on_disk()).open("wb") as file:
                await self._copy(medium, file)
        return path

    async def _copy(self, medium: Medium, target: BufferedIOBase) -> None:
        """A `path` too: its file could change between being hashed and being decoded."""
        limit, seconds = self._settings.max_image_bytes, self._settings.download_seconds
        if medium.url is not None:
            await self._downloader.save(medium.url, target, limit, seconds)
            return
        folder = self._media_folder()
        with open_path(medium.path or "", folder, limit, confined=self._confined) as file:
            await asyncio.to_thread(shutil.copyfileobj, file, target)


def _write_inline(data: str, limit: int, file: BufferedIOBase) -> None:
    file.write(read_inline(data, limit))
