"""A follower in the test's own event loop, with a list in place of Kafka."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from moodstream.stream.ingest import following, mastodon, timelines
from moodstream.stream.ingest.cursor import Cursor
from moodstream.stream.ingest.following import Follower


class Topic(list):
    """What was published, as (key, event)."""

    following = None

    async def write(self, _, key, value):
        self.append((key, json.loads(value)))

    @property
    def keys(self):
        return [key for key, _ in self]

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                if self.following.done():
                    self.following.result()
                await asyncio.sleep(0.005)

    async def has(self, key):
        await self.until(lambda: key in self.keys)


@pytest.fixture
def cursor_file(tmp_path):
    return tmp_path / "cursor.json"


@pytest.fixture
def follow(cursor_file, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(following, "FIRST_PAUSE_SECONDS", 0.002)
    monkeypatch.setattr(following, "SOUND_SECONDS", 0)
    monkeypatch.setattr(mastodon, "SUBSCRIBING_SECONDS", 0.05)
    monkeypatch.setattr(timelines, "RETRY_SECONDS", 0.01)

    @asynccontextmanager
    async def follow(settings, feed, kind):
        topic, cursor = Topic(), Cursor(cursor_file, kind)
        topic.following = asyncio.create_task(Follower(settings, feed, cursor).follow(topic))
        topic.save_cursor = cursor.save
        try:
            yield topic
        finally:
            topic.following.cancel()
            await asyncio.wait([topic.following])
            cursor.save()

    return follow
