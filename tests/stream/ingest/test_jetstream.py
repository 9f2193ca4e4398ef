import asyncio
import json
import random
from collections import Counter
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from moodstream.feeds.events import parse_events
from moodstream.feeds.limits import MB
from moodstream.stream.ingest import jetstream
from moodstream.stream.ingest.jetstream import Jetstream, JetstreamPlace
from moodstream.stream.settings import BlueskySettings
from tests.native import at_uri
from tests.stream.ingest.jetstream_server import SECOND, V1, V2, JetstreamServer, iso, tid

DAY = 86_400 * SECOND


@pytest.fixture
def following(follow):
    @asynccontextmanager
    async def following(server, **settings):
        settings = BlueskySettings(jetstream_url=server.url, **settings)
        async with follow(settings, Jetstream(server.url, settings), JetstreamPlace) as topic:
            await topic.until(lambda: server.connected)
            yield topic
        server.drop()

    return following


@pytest.fixture
def on(following):
    """Runs a test with a server and its follower, and gives what was published."""

    def run(test, server=None, **settings):
        async def both():
            async with (server or JetstreamServer()).serving() as running:
                async with following(running, **settings) as topic:
                    await test(running, topic)
                    await topic.has(at_uri(running.post()))
                return topic

        return asyncio.run(both())

    return run


def post_for(server, seconds):
    return [at_uri(server.post()) for _ in range(seconds)]


def repeats(topic):
    return [key for key, count in Counter(topic.keys).items() if count > 1]


@pytest.mark.parametrize(
    ("path", "change", "repeated"),
    [
        (V2, {}, 0),
        (V1, {}, 0),
        (V1, {"legacy": True}, 5),
        # Another server behind the same name.
        (V2, {"first_seq": 0}, 5),
        (V1, {"first_seq": 0}, 5),
        (V2, {"first_seq": 980, "skew": -2 * SECOND}, 3),
        (V2, {"first_seq": 1100}, 5),
        (V2, {"first_seq": 10**9}, 5),
    ],
    ids=str,
)
def test_a_reconnection_repeats_at_most_five_seconds_and_loses_nothing(
    on, caplog, path, change, repeated
):
    server, posts = JetstreamServer(path, change.get("legacy", False)), []
    post_for(server, 200)

    async def reconnect(server, topic):
        posts.extend(post_for(server, 20))
        await topic.has(posts[-1])
        server.drop()
        vars(server).update(change)
        posts.extend(post_for(server, 40))
        await topic.until(lambda: server.connected)

    topic = on(reconnect, server)
    assert set(topic.keys[:-1]) == set(posts)
    assert set(repeats(topic)) <= set(posts[19 - repeated : 20 if repeated else 0])
    assert "missing" not in caplog.text


@pytest.mark.parametrize("seed", range(4))
def test_no_run_of_drops_and_new_servers_loses_a_post_or_moves_the_cursor_back(
    on, cursor_file, seed
):
    rng, posts, saved = random.Random(seed), [], []

    async def stumble(server, topic):
        await topic.has(at_uri(server.post()))
        for _ in range(8):
            server.drop()
            server.drop_after = [rng.randrange(1, 30) for _ in range(rng.randrange(3))]
            server.first_seq += rng.choice([0, 0, -7, 7, 500])
            posts.extend(at_uri(server.post(after=rng.randrange(SECOND))) for _ in range(15))
            await topic.has(rng.choice(posts[-15:]))
            topic.save_cursor()
            saved.append(json.loads(cursor_file.read_text())["cursor"])

    assert set(on(stumble).keys) >= set(posts)
    assert saved == sorted(saved)


def test_a_restart_goes_on_exactly_and_another_host_by_time(following):
    async def run():
        async with JetstreamServer().serving() as east, JetstreamServer().serving() as west:
            post_for(east, 60)
            async with following(east) as first:
                await first.has(at_uri(east.post()))
            missed = post_for(east, 10)
            async with following(east) as second:
                await second.has(missed[-1])
            assert second.keys == missed
            missed += post_for(east, 10)
            west.events, west.first_seq = east.events, 990
            async with following(west) as third:
                await third.has(missed[-1])
            assert third.keys == missed[4:]

    asyncio.run(run())


def test_a_cursor_file_of_version_1_is_resumed(on, cursor_file):
    posts = post_for(server := JetstreamServer(), 100)
    cursor_file.write_text(f'{{"cursor":{server.events[89][0]},"version":1}}')
    assert on(lambda *_: asyncio.sleep(0), server).keys[:-1] == posts[84:]
    assert json.loads(cursor_file.read_text())["version"] == 2


@pytest.mark.parametrize("path", [V1, V2])
def test_what_the_server_no_longer_has_is_reported_and_the_rest_is_read(on, caplog, path):
    server, posts = JetstreamServer(path), []

    async def fall_behind(server, topic):
        await topic.has(at_uri(server.post()))
        server.drop()
        posts.extend(post_for(server, 100))
        server.floor = 51

    assert on(fall_behind, server).keys[1:-1] == posts[50:]
    assert f"from {iso(server.events[0][0])} to {iso(server.events[51][0])}" in caplog.text
    assert ("Jetstream says OutdatedCursor" in caplog.text) == (path == V2)


def test_an_error_frame_is_logged_and_outlasted(on, caplog):
    async def too_slow(server, topic):
        await topic.has(at_uri(server.post()))
        await server.end_with_error("ConsumerTooSlow")

    assert len(on(too_slow)) == 2
    assert "ConsumerTooSlow: Goodbye" in caplog.text


def test_a_refusal_for_too_many_connections_is_waited_out(on, monkeypatch):
    pauses, sleep = [], asyncio.sleep

    def noted(seconds):
        pauses.append(seconds)
        return sleep(min(seconds, 0.01))

    async def limited(server, topic):
        await topic.has(at_uri(server.post()))
        server.refusals = [web.Response(status=429, headers={"Retry-After": "30"})]
        server.drop()

    monkeypatch.setattr(asyncio, "sleep", noted)
    on(limited)
    assert max(pauses) == 30


def test_no_large_event_closes_the_socket(on, caplog, monkeypatch):
    monkeypatch.setattr(jetstream, "LARGEST_EVENT_BYTES", 8 * MB)

    async def large(server, _):
        for megabytes in (5, 7, 9):
            server.post(padding="x" * megabytes * MB)

    topic = on(large, server := JetstreamServer(), max_record_bytes=6 * MB)
    assert (topic.keys, len(server.requests)) == ([at_uri("0"), at_uri("3")], 1)
    assert f"Left out {at_uri('1')}" in caplog.text


def test_old_posts_do_not_count_as_new(on):
    expected = {}

    async def resync(server, _):
        def post(age, dated, **options):
            written = server.now - age
            options = {"rkey": tid(written), "createdAt": iso(written)} | options
            server.post(**options)
            if dated:
                expected[at_uri(options["rkey"])] = iso(written if dated == "then" else server.now)

        post(3 * SECOND, "now")
        post(0, "now", createdAt="2001-01-01T00:00:00Z")
        post(900 * DAY, "now", createdAt=iso(server.now))  # a key that is no real time
        post(30 * DAY, "then")  # held up on its way, or a resync that began before we listened
        server.sync()
        post(400 * DAY, None)
        post(2 * DAY, None, rkey="self")
        post(DAY // 24, "then")
        post(SECOND, "now")
        post(400 * DAY, "now", operation="update")

    posts = [
        parse_events(json.dumps(event).encode(), BlueskySettings())[0] for _, event in on(resync)
    ]
    assert {post.id: post.created_at for post in posts[:-1]} == expected
