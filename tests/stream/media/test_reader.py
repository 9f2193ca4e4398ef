import asyncio
from pathlib import Path

import pytest

from moodstream.feeds.posts import Medium
from moodstream.stream.host.protocol import Picture
from moodstream.stream.media.reader import POSTS_HOLDING_MEDIA, MediaReader
from moodstream.stream.media.spool import BYTES_IN_MEMORY, POSTS_ON_DISK
from moodstream.stream.settings import ScoringSettings


@pytest.mark.parametrize("way", ["url", "path"])
def test_media_beyond_a_posts_share_of_memory_wait_on_disk(media_server, tmp_path, way):
    content = media_server.picture = bytes(range(256)) * (BYTES_IN_MEMORY // 1000)
    (tmp_path / "file").write_bytes(content)
    medium = Medium(url=f"{media_server.url}/picture") if way == "url" else Medium(path="file")
    settings, folders = ScoringSettings(allowed_networks="127.0.0.1/32"), set()

    async def read(reader):
        async with reader.pictures([medium] * 5) as pictures:
            assert {picture.digest for picture in pictures} == {Picture.of(content).digest}
            files = [picture.file for picture in pictures]
            assert sum(len(file) for file in files if isinstance(file, bytes)) <= BYTES_IN_MEMORY
            folders.update(file.parent for file in files if isinstance(file, Path))
            await asyncio.sleep(0.05)
            assert sum(folder.exists() for folder in folders) <= POSTS_ON_DISK

    async def run():
        reader = MediaReader(settings, tmp_path, confined=True)
        await asyncio.gather(*(read(reader) for _ in range(POSTS_ON_DISK + 3)))
        await reader.close()

    asyncio.run(run())
    assert [folder.exists() for folder in folders] == [False] * (POSTS_ON_DISK + 3)


def test_posts_that_wait_for_the_model_leave_their_host_free(media_server):
    async def read(reader, all_in):
        async with reader.pictures([Medium(url=f"{media_server.url}/picture")]) as (picture,):
            await all_in.wait()
            return picture

    async def run():
        reader = MediaReader(ScoringSettings(allowed_networks="127.0.0.1/32"), None, confined=True)
        all_in = asyncio.Barrier(POSTS_HOLDING_MEDIA)
        async with asyncio.timeout(120):
            found = await asyncio.gather(*(read(reader, all_in) for _ in range(all_in.parties)))
        await reader.close()
        return found

    assert {*asyncio.run(run())} == {Picture.of(media_server.picture)}
