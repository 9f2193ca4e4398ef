import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from moodstream.errors import StartupError
from moodstream.stream.ingest.mastodon import MastodonPlace, MastodonStream
from moodstream.stream.ingest.mastodon_streams import hashtags_of
from moodstream.stream.settings import MastodonSettings
from tests.stream.ingest.mastodon_server import SIDES, TOKEN, MastodonServer


@pytest.fixture
def following(follow):
    @asynccontextmanager
    async def following(server, streams=1, **settings):
        settings = {"mastodon_server": server.url, "mastodon_token": TOKEN} | settings
        settings = MastodonSettings(**settings)
        async with follow(settings, MastodonStream(settings), MastodonPlace) as topic:
            await topic.until(lambda: sum(map(len, server.subscriptions.values())) == streams)
            yield topic
        server.drop()

    return following


@pytest.fixture
def on(following):
    def run(test, server=None, **settings):
        async def both():
            async with (
                (server or MastodonServer()).serving() as running,
                following(running, **settings) as topic,
            ):
                await test(running, topic)
            return topic

        return asyncio.run(both())

    return run


def post_unseen(server, count, *arguments, **options):
    return [server.new(*arguments, **options)["uri"] for _ in range(count)]


@pytest.mark.parametrize("before", [0, 3])
def test_what_is_posted_during_a_gap_is_fetched_once(on, before):
    post_unseen(server := MastodonServer(), 50)
    posts = []

    async def gap(server, topic):
        for _ in range(before):
            posts.append(await server.post())
            await topic.has(posts[-1])
        server.drop()
        posts.extend(post_unseen(server, 130))
        await topic.has(posts[-1])
        posts.append(await server.post())
        await topic.has(posts[-1])

    assert on(gap, server).keys == posts


def test_a_status_that_was_overtaken_before_the_gap_is_fetched(on):
    async def overtaken(server, topic):
        await topic.until(lambda: len(server.pages) == 2)
        queued = server.new()["uri"]
        await topic.has(await server.post(after_ms=10_000))
        server.drop()
        await topic.has(queued)

    assert len(on(overtaken)) == 2


def test_new_posts_pass_a_long_gap_and_a_restart_within_it_loses_nothing(following):
    async def run():
        async with MastodonServer().serving() as server:
            async with following(server) as first:
                await first.has(await server.post())
            missed = post_unseen(server, 200)

            async def hang_after_three_pages(query):
                if sum("min_id" in page for page in server.pages) > 3:
                    await asyncio.Event().wait()

            server.pages, server.before_page = [], hang_after_three_pages
            async with following(server) as second:
                await second.has(missed[100])
                await second.has(await server.post())
            server.before_page = None
            async with following(server) as third:
                await third.has(missed[-1])
            assert set(second.keys + third.keys) >= set(missed)
            assert len(set(second.keys) & set(third.keys) & set(missed)) <= 30

    asyncio.run(run())


def test_a_gap_is_filled_through_a_rate_limit_and_a_failing_server(on, caplog):
    async def gap(server, topic):
        answers = [web.Response(status=503), None, server.too_many_requests()]

        async def stumble(_):
            return answers.pop(0) if answers else None

        server.drop()
        server.before_page, missed = stumble, post_unseen(server, 5)
        await topic.has(missed[-1])

    assert len(on(gap)) == 5
    assert "after HTTP 429" in caplog.text


def test_a_server_without_timelines_is_followed_and_its_gap_is_reported(on, caplog):
    async def forbidden(_):
        return web.Response(status=403)

    async def gap(server, topic):
        await topic.has(await server.post())
        server.drop()
        await topic.until(lambda: "is missed: the timeline public answered HTTP 403" in caplog.text)
        await topic.has(await server.post())

    (server := MastodonServer()).before_page = forbidden
    assert len(on(gap, server)) == 2


def test_an_edit_follows_its_status_and_a_delete_gets_its_uri(on):
    async def change(server, topic):
        server.drop()
        ours, other, overtaken = server.new("Acme"), server.new("Other"), server.new("Acme")

        async def delete_while_the_page_is_on_its_way(query):
            if "min_id" in query:
                await server.broadcast("delete", overtaken)
                await topic.has(await server.post())

        server.before_page = delete_while_the_page_is_on_its_way
        await topic.has(ours["uri"])
        server.before_page = None
        await server.broadcast("status.update", ours)
        for deleted in (other, ours):
            await server.broadcast("delete", deleted)
        await topic.has(await server.post())
        events = [(key, event.get("event")) for key, event in topic[1:-1]]
        assert events == [(ours["uri"], kind) for kind in (None, "status.update", "delete")]

    on(change, terms="acme")


@pytest.mark.parametrize(
    ("server", "stream", "streams", "expected", "warned"),
    [
        ({}, "auto", 1, [0, 1, 2, 3], False),
        ({"live_feeds": SIDES}, "auto", 2, [2, 3], True),
        ({"live_feeds": ["remote"]}, "auto", 3, [0, 2, 3], True),
        ({"live_feeds": SIDES, "privileged": True}, "auto", 1, [0, 1, 2, 3], False),
        ({"live_feeds": ["remote"]}, "public:local", 1, [0, 2], False),
        ({"live_feeds": SIDES}, "#acme, #other", 2, [2, 3], False),
    ],
    ids=str,
)
def test_it_follows_what_the_server_has_not_turned_off(
    on, caplog, server, stream, streams, expected, warned
):
    server = MastodonServer(**server)
    for side in SIDES:
        server.new(side=side)
    kinds = [(text, side) for text in ("Acme", "#Acme #AcmeCorp") for side in SIDES]

    async def live_and_after_a_gap(server, topic):
        live = [await server.post(*kind) for kind in kinds]
        await topic.has(live[expected[-1]])
        server.drop()
        missed = [server.new(*kind)["uri"] for kind in kinds]
        await topic.until(lambda: len(topic) >= 2 * len(expected))
        assert sorted(topic.keys) == [posts[at] for posts in (live, missed) for at in expected]

    on(
        live_and_after_a_gap,
        server,
        streams=streams,
        mastodon_stream=stream,
        terms="acme|Acme Corp",
    )
    assert ("has turned off its live feed" in caplog.text) == warned


@pytest.mark.parametrize(
    ("server", "settings", "cause"),
    [
        ({"live_feeds": SIDES}, {}, "turned off its live feed.*--mastodon-stream"),
        ({"live_feeds": SIDES}, {"mastodon_stream": "public", "terms": "a"}, "turned off"),
        ({"live_feeds": SIDES, "hashtag_feeds": SIDES}, {"terms": "a"}, "and its hashtag feeds"),
        ({}, {"mastodon_token": ""}, "MOODSTREAM_MASTODON_TOKEN"),
        ({}, {"mastodon_token": "an application's"}, "HTTP 401.*user's token"),
    ],
    ids=str,
)
def test_what_would_publish_nothing_stops_with_the_cause(on, server, settings, cause):
    (server := MastodonServer(**server)).new("#a")
    with pytest.raises(StartupError, match=cause):
        on(None, server, **settings)


def test_another_server_s_cursor_is_refused(on, cursor_file):
    cursor_file.write_text(json.dumps({"server": "https://other.example", "after_id": 1}))
    with pytest.raises(StartupError, match=r"is for https://other\.example"):
        on(None)


def test_each_spelling_that_can_be_a_hashtag_is_one():
    terms = "Acme|acme corp|@acmehelp|-acme tools, #Launch,ACME,東京,!!"
    assert hashtags_of(terms) == ["#acme", "#acmecorp", "#launch", "#東京"]


def test_an_edit_that_drops_the_term_follows_its_post(on):
    async def edit(server, topic):
        named, other, earlier = server.new("Acme"), server.new("Tea"), server.new("Acme")
        for status in (named, other):
            await server.broadcast("update", status)
        for status in (named, other, earlier):
            await server.broadcast("status.update", status | {"content": "Never mind"})
        await topic.has(earlier["uri"])
        assert topic.keys == [named["uri"], named["uri"], earlier["uri"]]

    on(edit, terms="acme")
