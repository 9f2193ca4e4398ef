"""The commands, from each service's local server into real Kafka."""

import asyncio
import json
import os
import sys
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager, suppress

import pytest

from tests.deployment import wait_for
from tests.native import at_uri
from tests.stream.ingest.jetstream_server import JetstreamServer
from tests.stream.ingest.mastodon_server import TOKEN, MastodonServer


@pytest.fixture
def ingest(deployment, tmp_path):
    deployment.create_topics(partitions=1)

    @asynccontextmanager
    async def running(*arguments, **env):
        env = os.environ | deployment.env | {"XDG_STATE_HOME": str(tmp_path), "no_proxy": "*"} | env
        command = [sys.executable, "-m", "moodstream", "ingest", *arguments]
        process = await asyncio.create_subprocess_exec(*command, env=env, stderr=PIPE)
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    return running


async def published(deployment, last_key):
    found = await asyncio.to_thread(
        deployment.read_records,
        lambda found: last_key in (record.key.decode() for record in found),
        [deployment.settings.posts_topic],
    )
    return [(record.key.decode(), json.loads(record.value)) for record in found]


def test_bluesky_is_filtered_and_resumed_after_a_drop_and_a_kill(deployment, ingest, tmp_path):
    def has_saved(server):
        return any(str(server.now) in file.read_text() for file in tmp_path.glob("*/*.json"))

    async def run(server):
        flags = ("bluesky", f"--jetstream-url={server.url}", "--terms=acme", "--languages=en")
        async with ingest(*flags):
            await asyncio.to_thread(wait_for, lambda: server.connected)
            server.post("I love Acme", langs=["en-GB"])
            server.post("Something else", langs=["en"])
            await asyncio.to_thread(wait_for, lambda: has_saved(server))
            server.drop()
            server.post("Acme ist toll", langs=["de"])
            server.post(operation="delete", rkey="old")
            server.post("#AcmeFail")
            assert await published(deployment, at_uri("4")) == [
                (at_uri(key), server.frame(at)) for key, at in (("0", 0), ("old", 3), ("4", 4))
            ]
            await asyncio.to_thread(wait_for, lambda: has_saved(server))
        server.post("Acme, while it was down")
        async with ingest(*flags) as second:
            assert len(await published(deployment, at_uri("5"))) == 4
            second.terminate()
            assert (b"Acme" in await second.stderr.read(), await second.wait()) == (False, 0)

    async def with_server():
        async with JetstreamServer().serving() as server:
            await run(server)

    asyncio.run(with_server())


def test_mastodon_is_followed_until_its_token_is_refused(deployment, ingest, monkeypatch):
    async def run():
        async with (
            MastodonServer().serving() as server,
            ingest(
                "mastodon", f"--mastodon-server={server.url}", MOODSTREAM_MASTODON_TOKEN=TOKEN
            ) as process,
        ):
            await asyncio.to_thread(wait_for, lambda: server.subscriptions)
            live = await server.post()
            server.drop()
            missed = server.new()["uri"]
            assert [key for key, _ in await published(deployment, missed)] == [live, missed]
            monkeypatch.setattr(f"{MastodonServer.__module__}.TOKEN", "another")
            server.drop()
            printed = (await process.stderr.read()).decode()
            assert await process.wait() == 2
            assert "HTTP 401" in printed and TOKEN not in printed and "Traceback" not in printed

    asyncio.run(run())
