import copy
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from moodstream.feeds.events import parse_events
from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.posts import Deleted, Post, Rejected, to_json
from tests.native import (
    DID,
    SEEN,
    activity,
    at_uri,
    blob,
    every_form,
    jetstream,
    jetstream_2,
    listing,
    post_view,
    reddit,
    renamed,
    status,
    streamed,
    tweet,
    tweet_v1,
)

OPTIONS = FeedOptions(bluesky_image_url="i/{did}/{cid}", bluesky_video_url="v/{did}/{cid}")
X_MEDIA = [
    {"media_key": "a", "type": "photo", "url": "photo"},
    {"media_key": "other", "type": "photo", "url": "of another tweet"},
    {
        "media_key": "b",
        "type": "video",
        "variants": [
            {"content_type": "application/x-mpegURL", "url": "playlist"},
            {"content_type": "video/mp4", "bit_rate": 900, "url": "large"},
            {"content_type": "video/mp4", "bit_rate": 200, "url": "small"},
        ],
    },
]
WITH_MEDIA = {
    "data": tweet("a", attachments={"media_keys": ["a", "b"]}),
    "includes": {"media": X_MEDIA},
}


def events(record):
    return parse_events(json.dumps(record).encode(), OPTIONS)


def one(record):
    (found,) = events(record)
    return found


def urls(post):
    return [image.url for image in post.images], post.video and post.video.url


@given(st.text(st.characters(exclude_categories=["Cc"]), min_size=1).map(lambda t: f"a{t}z"))
@example("Tom & Jerry <3 <b>not</b> &amp; \ud83d")
def test_every_form_holds_the_same_text(text):
    text = json.loads(json.dumps(text))  # JSON joins two halves of an emoji
    assert {one(record).text for record in every_form(text)} == {text}


@pytest.mark.parametrize("event", [jetstream, jetstream_2])
def test_a_bluesky_post_its_edit_and_its_delete_share_an_id(event):
    post = one(event("a", langs=["en", "de"]))
    assert (post.id, post.created_at, post.lang) == (at_uri(), SEEN, "en,de")
    assert one(event("b", operation="update")).id == post.id
    assert one(event(operation="delete")) == Deleted(id=post.id)


@pytest.mark.parametrize(
    ("embed", "expected"),
    [
        ({"images": [{"image": blob("a")}, {"image": {"cid": "b"}}]}, (["a", "b"], None)),
        ({"items": [{"image": blob("a")}, {"$type": "new"}]}, (["a"], None)),
        ({"record": {}, "media": {"images": [{"image": blob("a")}]}}, (["a"], None)),
        ({"video": blob("../?v")}, ([], f"v/{DID}/..%2F%3Fv")),
    ],
)
def test_bluesky_blobs_become_links(embed, expected):
    images, video = expected
    assert urls(one(jetstream(embed=embed))) == ([f"i/{DID}/{cid}" for cid in images], video)


def test_mastodons_markup_becomes_the_words_that_a_reader_sees():
    content = (
        '<p class="quote-inline">RE: <a href="q">a quoted link</a></p>'
        '<p><span class="h-card"><a href="u">@<span>shop</span></a></span> it&#39;s<br>bad</p>'
        '<p><a href="t">#<span>NeverAgain</span></a> <a href="l"><span class="invisible">https://'
        "</span><span>a.example/b</span></a> 1 < 2</p>"
    )
    post = one(status(content=content, spoiler_text="A rant"))
    assert (
        " ".join(post.text.split()) == "A rant @shop it's bad #NeverAgain https://a.example/b 1 < 2"
    )


def test_a_mastodon_boost_is_a_post_of_its_own_with_the_originals_content():
    media = [
        {"type": "image", "url": None, "remote_url": "picture"},
        {"type": "unknown", "url": "other"},
        {"type": "gifv", "url": "loop"},
    ]
    boost = one(status(number="2", reblog=status("a", media_attachments=media)))
    assert (boost.id, boost.meta["repost_of"]) == (status(number="2")["uri"], status()["uri"])
    assert (boost.text, urls(boost)) == ("a", (["picture"], "loop"))


def test_a_tweet_has_its_long_text_its_own_media_and_its_first_id():
    assert urls(one(WITH_MEDIA)) == (["photo"], "small")
    edit = tweet("cut…", "3", note_tweet={"text": "whole"}, edit_history_tweet_ids=["1", "3"])
    assert (one({"data": edit}).id, one({"data": edit}).text) == ("1", "whole")


def test_an_edit_keeps_its_first_id_in_every_version_of_the_api():
    edits = [
        renamed(tweet("a", "3", edit_history_tweet_ids=["1", "3"])),
        tweet_v1("a", "3", edit_history={"initial_tweet_id": "1"}),
        {"tweet": tweet_v1("a", "3", edit_info={"edit": {"initialTweetId": "1"}})},
    ]
    assert [one(edit).id for edit in edits] == ["1"] * 3


def test_older_and_flattened_tweets_have_their_media_and_an_iso_time():
    variants = [{"url": "large", "bitrate": "900"}, {"url": "small", "bitrate": "200"}]
    media = [{"media_url_https": "photo"}, {"video_info": {"variants": variants}}]
    post = one({"tweet": tweet_v1("a", extended_entities={"media": media})})
    assert (urls(post), post.created_at) == ((["photo"], "small"), "2027-01-15T08:00:00Z")
    flat = tweet("a", attachments={"media": [X_MEDIA[0], {}, X_MEDIA[2]]})
    assert urls(one(flat)) == (["photo"], "small")


def test_a_tweet_whose_whole_text_is_missing_says_so():
    cut = [
        tweet_v1("cut… https://t.co/a", truncated=True),
        tweet_v1("long " * 55 + "… https://t.co/a", key="full_text"),
        tweet("RT @a: cut…", referenced_tweets=[{"type": "retweeted", "id": "2"}]),
    ]
    assert all(one(record).meta["truncated"] for record in cut)
    assert not any("truncated" in one(record).meta for record in every_form("Well…"))


def test_a_bluesky_post_is_the_same_from_the_api_as_from_jetstream():
    extra = {"embed": {"images": [{"image": blob("a")}]}, "langs": ["en"]}
    assert one(post_view("a", **extra)) == one(jetstream("a", **extra))
    replies = [{"post": post_view("b", "2")}, {"uri": at_uri("3"), "notFound": True}]
    thread = {"thread": {"post": post_view("a"), "replies": replies}}
    assert [post.text for post in events(thread)] == ["a", "b"]


def test_a_reddit_thread_gives_each_authors_own_words():
    reply = reddit("c", body="&gt; I love it\n\nI don't &amp; &gt;!won't!&lt;")
    removed = reddit("b", body="[removed]", replies=listing(reply))
    top = reddit(title="Tea", selftext="Good", url="https://i.redd.it/a", created_utc="60")
    first, second = events(listing(top, removed))
    assert (first.id, first.text, first.created_at) == ("a", "Tea\nGood", "1970-01-01T00:01:00Z")
    assert urls(first) == (["https://i.redd.it/a"], None)
    assert (second.id, second.text) == ("c", "I don't & >!won't!<")
    assert one(reddit(body="a", created_utc=1.8e12)) == one(reddit(body="a"))
    assert one(reddit(body="[removed] my review, did they?")).text.startswith("[removed] my")


@pytest.mark.parametrize("frame", [b"\0\0\0\0\7", b'\0"[{\xff', b"\1" + b"[" * 16])
def test_json_in_a_schema_registrys_frame_is_read_and_avro_is_named(frame):
    assert parse_events(frame + b'{"id": 1, "text": "a"}', OPTIONS) == [Post("1", "a")]
    (avro,) = parse_events(frame + b"\x021\x02a", OPTIONS)
    assert (avro.code, "Avro" in avro.message) == ("invalid_json", True)


def test_what_another_service_sends_as_data_is_not_passed_over():
    assert one({"data": {"body": "a"}}).code == one({"data": [1]}).code == "empty_post"


def test_a_retweet_reads_its_original_and_a_quote_does_not():
    def referring(kind):
        own = tweet("own", "2", referenced_tweets=[{"type": kind, "id": "1"}])
        return one({"data": own, "includes": {"tweets": [tweet("original")]}})

    assert (referring("retweeted").id, referring("retweeted").text) == ("2", "original")
    assert referring("quoted").text == "own"


def test_a_page_of_tweets_gives_each_and_a_bad_one_costs_only_itself():
    page = [tweet("a"), tweet("b" * 100_001, "2"), tweet("c", "3")]
    first, second, third = events({"data": page, "meta": {"next_token": "t"}})
    assert (first.text, second.code, second.post_id, third.text) == (
        "a",
        "limit_exceeded",
        "2",
        "c",
    )
    assert first.meta["feed"] == "x"


def test_deletes_name_their_post_where_it_can_be_known():
    assert one({"data": {"delete": {"tweet": {"id": "5", "author_id": "1"}}}}) == Deleted(id="5")
    assert one({"delete": {"status": {"id": 5, "id_str": "5"}}}) == Deleted(id="5")
    assert one(streamed("delete", "5") | {"uri": "u"}) == Deleted(id="u")


@pytest.mark.parametrize(
    "record",
    [
        jetstream(collection="app.bsky.feed.like"),
        jetstream_2(collection="app.bsky.feed.repost"),
        jetstream(collection="app.bsky.graph.follow", operation="delete"),
        jetstream(embed={"record": {"uri": "quoted"}}),
        {"did": DID, "time_us": 1, "kind": "identity", "identity": {"handle": "h"}},
        {"$type": "message", "payload": {"$type": "network.bsky.jetstream.subscribeEvents#info"}},
        streamed("delete", "5"),
        streamed("notification", {"type": "follow"}),
        {"stream": ["user"], "event": "filters_changed"},
        {"data": {"withheld": {"tweet": {"id": "5"}}}},
        {"meta": {"result_count": 0}},
        {"limit": {"track": 12}},
        reddit(body="[deleted]"),
        reddit(body="[ Removed by Reddit ]"),
        reddit(title="[deleted by user]", selftext="[removed]", url="https://i.redd.it/a"),
        activity() | {"type": "Announce", "object": "https://social.example/2"},
        {"errors": [{"title": "operational-disconnect"}]},
    ],
)
def test_what_is_no_post_is_no_error(record):
    assert events(record) == []


def test_a_plain_post_stays_plain_whatever_other_fields_it_has():
    extra = {"data": {"text": "b"}, "did": "d", "time_us": 1, "uri": "u", "content": "c"}
    assert one({"id": "1", "text": "a"} | extra) == Post("1", "a")
    assert one({"content": "a"}).code == "empty_post"


def test_a_damaged_record_names_its_feed_and_field():
    message = one(jetstream(text=5)).message
    assert "Bluesky" in message
    assert "record.text" in message


def places(value, path=()):
    inside = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, item in inside:
        yield (*path, key)
        yield from places(item, (*path, key))


@settings(max_examples=700)
@given(st.data())
def test_any_damage_to_a_native_record_gives_events_that_can_be_written(data):
    embed = {"media": {"images": [{"image": blob("a")}], "video": blob("b")}}
    samples = [
        *every_form("a"),
        WITH_MEDIA,
        jetstream("a", embed=embed),
        jetstream(operation="delete"),
    ]
    record = target = copy.deepcopy(data.draw(st.sampled_from(samples)))
    *path, last = data.draw(st.sampled_from(list(places(record))))
    for key in path:
        target = target[key]
    junk = [
        None,
        True,
        -1,
        10**30,
        1.5,
        "",
        "\ud83d",
        "<![",
        "{}",
        "[1]",
        [],
        [[]],
        {},
        {"\ud83d": 1},
    ]
    target[last] = data.draw(st.sampled_from([*junk, "delete", "&#" + "9" * 5000 + ";"]))
    for event in events(record):
        assert to_json(event.message if isinstance(event, Rejected) else event)


def test_a_page_cannot_multiply_what_it_includes_past_the_limit():
    retweets = [
        tweet("RT", str(n), referenced_tweets=[{"type": "retweeted", "id": "0"}])
        for n in range(1, 30)
    ]
    page = json.dumps({"data": retweets, "includes": {"tweets": [tweet("long " * 200, "0")]}})
    assert {post.text for post in parse_events(page.encode(), FeedOptions())} == {"long " * 200}
    (rejected,) = parse_events(
        page.encode(), FeedOptions(max_record_bytes=9000, max_line_bytes=9000)
    )
    assert rejected.code == "limit_exceeded"


@pytest.mark.parametrize(
    ("text", "cut"),
    [
        ("word " * 54 + "end…", True),
        ("word " * 56 + "end… https://t.co/a1", True),
        ("Well…", False),
    ],
)
def test_a_long_tweet_that_ends_in_an_ellipsis_is_marked_as_cut(text, cut):
    record = json.dumps({"tweet": {"id_str": "1", "full_text": text}}).encode()
    (post,) = parse_events(record, FeedOptions())
    assert post.meta.get("truncated", False) is cut
