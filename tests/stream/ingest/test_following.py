"""Against local servers that speak each service's documented protocol."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from collections import defaultdict
from datetime import UTC, datetime

import pytest
from aiohttp import web

from moodstream.stream.local.processes import free_port
from tests.deployment import wait_for
from tests.native import POSTS, SEEN_US, at_uri, jetstream, jetstream_2, status, streamed

GAP_US = 10_000_000


@pytest.fixture
def serve():
    loop, runners = asyncio.new_event_loop(), []
    threading.Thread(target=loop.run_forever, daemon=True).start()

    async def start(routes, port):
        app = web.Application()
        app.add_routes(web.get(path, handler) for path, handler in routes.items())
        runners.append(web.AppRunner(app, shutdown_timeout=0.1))
        await runners[-1].setup()
        await web.TCPSite(runners[-1], "127.0.0.1", port).start()
        return f"127.0.0.1:{port}"

    yield lambda routes: asyncio.run_coroutine_threadsafe(start(routes, free_port()), loop).result()
    for runner in runners:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
    loop.call_soon_threadsafe(loop.stop)


@pytest.fixture
def ingest(deployment, tmp_path):
    started = []

    def start(*arguments, **env):
        env = os.environ | deployment.env | {"XDG_STATE_HOME": str(tmp_path), "no_proxy": "*"} | env
        command = [sys.executable, "-m", "moodstream", "ingest", *arguments]
        started.append(subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def published(deployment, last_key):
    found = deployment.read_records(
        lambda found: last_key in (r.key.decode() for r in found), [deployment.settings.posts_topic]
    )
    return [(record.key.decode(), json.loads(record.value)) for record in found]


async def send_all(request, events, *, then_drop=False, protocols=()):
    await (socket := web.WebSocketResponse(protocols=protocols)).prepare(request)
    for event in events:
        await socket.send_json(event)
    if then_drop:
        request.transport.close()
    async for _ in socket:
        pass
    return socket


@pytest.mark.parametrize("path", ["/subscribe", "/xrpc/network.bsky.jetstream.subscribeEvents"])
def test_bluesky_is_filtered_and_resumed_after_a_drop_and_a_kill(
    deployment, serve, ingest, tmp_path, path
):
    deployment.create_topics(partitions=1)
    timeline, requests = [], []

    def happen(text="", **options):
        seen, options = SEEN_US + len(timeline) * GAP_US, {"rkey": str(len(timeline))} | options
        time = datetime.fromtimestamp(seen / 1e6, UTC).isoformat()
        first, second = (
            jetstream(text, time_us=seen, **options),
            jetstream_2(text, time=time, **options),
        )
        timeline.append((seen, first if path == "/subscribe" else second))

    async def subscribe(request):
        requests.append(request)
        if len(requests) == 2:
            return web.Response(status=503)
        events = [event for seen, event in timeline if seen >= int(request.query.get("cursor", 0))]
        first = len(requests) == 1
        return await send_all(
            request, events[:2] if first else events, then_drop=first, protocols=["xrpc.v1.json"]
        )

    happen("I love Acme", langs=["en-GB"])
    happen("Something else", langs=["en"])
    happen("Acme ist toll", langs=["de"])
    happen("acme", collection="app.bsky.feed.like")
    happen(operation="delete", rkey="old")
    happen("#AcmeFail")
    flags = (
        "bluesky",
        f"--jetstream-url=ws://{serve({path: subscribe})}{path}",
        "--terms=acme",
        "--languages=en",
    )
    first = ingest(*flags)
    assert published(deployment, at_uri("5")) == [
        (at_uri(rkey), timeline[at][1]) for rkey, at in (("0", 0), ("old", 4), ("5", 5))
    ]
    assert (
        requests[0].query["wantedCollections" if path == "/subscribe" else "collections"] == POSTS
    )
    wait_for(lambda: any(str(timeline[5][0]) in f.read_text() for f in tmp_path.glob("*/*.json")))
    first.kill()

    happen("Acme, while it was down")
    second = ingest(*flags)
    assert [key for key, _ in published(deployment, at_uri("6"))[3:]] == [at_uri("5"), at_uri("6")]
    second.terminate()
    assert second.wait(60) == 0
    assert "Acme" not in second.stderr.read()


@pytest.fixture
def mastodon(serve):
    sent = [
        [streamed("update", status("Acme", "1")), streamed("update", status("Other", "2"))],
        [
            streamed("status.update", status("Acme, edited", "1")),
            streamed("delete", "2"),
            streamed("delete", "1"),
            streamed("update", status("Acme", "3")),
        ],
    ]

    async def stream(request):
        if request.headers.get("Authorization") != "Bearer sesame":
            return web.Response(status=401)
        assert dict(request.query) == {"stream": "hashtag", "tag": "news"}
        return await send_all(request, sent.pop(0), then_drop=bool(sent))

    async def instance(_):
        return web.json_response({"configuration": {"urls": {"streaming": f"ws://{streaming}"}}})

    streaming = serve({"/api/v1/streaming": stream})
    server = serve({"/api/v2/instance": instance})
    return (
        "mastodon",
        f"--mastodon-server=http://{server}",
        "--mastodon-stream=#news",
        "--terms=acme",
    )


def test_mastodon_is_followed_across_a_drop_and_a_delete_gets_its_uri(deployment, ingest, mastodon):
    deployment.create_topics(partitions=1)
    ingest(*mastodon, MOODSTREAM_MASTODON_TOKEN="sesame")
    topics, events = [deployment.settings.posts_topic], defaultdict(list)
    for record in deployment.read_records(lambda found: len(found) >= 4, topics):
        events[record.key.decode()].append(json.loads(record.value))
    one, three = status()["uri"], status(number="3")["uri"]
    assert {key: [event["event"] for event in found] for key, found in events.items()} == {
        one: ["update", "status.update", "delete"],
        three: ["update"],
    }
    assert events[one][-1]["uri"] == one


def test_a_wrong_token_ends_it_with_the_cause_and_is_not_shown(ingest, mastodon):
    process = ingest(*mastodon, MOODSTREAM_MASTODON_TOKEN="hunter2")
    assert process.wait(60) == 2
    printed = process.stderr.read()
    assert ("HTTP 401" in printed, "hunter2" in printed, "Traceback" in printed) == (
        True,
        False,
        False,
    )
