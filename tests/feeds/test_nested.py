"""`--records`, paths in `--column`, and the message that suggests them."""

import io
import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodstream.feeds.events import parse_events
from moodstream.feeds.files import reader
from moodstream.feeds.files.entries import FileError
from moodstream.feeds.files.reader import PostFile
from moodstream.feeds.limits import FeedOptions
from tests.feeds.test_files import read, texts
from tests.native import activity, jetstream, post_view, reddit, status, tweet_v1, web_tweet

TEXTS = ["The tea was lovely", "Cold, and far too dear \ud83d"]
OPTIONS = FeedOptions(max_json_values=500)


def posts(content, name="a.json", **options):
    entries = PostFile(io.BufferedReader(io.BytesIO(content.encode())), name, OPTIONS, **options)
    return [event for entry in entries.posts() for event in parse_events(entry.record, OPTIONS)]


def lines(records):
    return "\n".join(map(json.dumps, records))


def as_options(flags):
    options = {"columns": {}}
    for flag, value in zip(flags[::2], flags[1::2], strict=True):
        if flag == "--records":
            options["records"] = value
        else:
            options["columns"].update([value.split("=", 1)])
    return options


def styled(text):
    parts = [text[:4], {"type": "bold", "text": text[4:]}]
    return {"id": 1, "text": parts, "text_entities": [{"text": text[:4]}, {"text": text[4:]}]}


EXPORTS = {
    "--records chats.list.messages": json.dumps(
        {"about": "All of it", "chats": {"list": [{"messages": [styled(t)]} for t in TEXTS]}},
        indent=1,
    ),
    "--records comments": json.dumps(
        {"description": "Long words " * 99, "comments": [{"text": t} for t in TEXTS]}
    ),
    "--records orderedItems": json.dumps({"orderedItems": [*map(activity, TEXTS)]}),
    "--records data": lines({"item": 1, "data": web_tweet(t)} for t in TEXTS),
    "--records _data": lines({"_data": status(t)} for t in TEXTS),
    "--records statuses": json.dumps({"statuses": [*map(tweet_v1, TEXTS)]}),
    "--records posts": json.dumps({"posts": [*map(post_view, TEXTS)], "large": [0] * 999}),
    "--records 'by_id.*'": json.dumps({"by_id": {n: {"text": t} for n, t in enumerate(TEXTS)}}),
    "--records reviews": '{"reviews": [\n' + ",\n".join(map(json.dumps, TEXTS)) + "\n]}",
    "--column text=rawContent --column created_at=date": lines(
        {"rawContent": t, "date": "2026-01-01", "user": {"bio": "Words " * 99}} for t in TEXTS
    ),
    "--records items --column 'text=snippet.\"Says; rm\"'": lines(
        {"items": [{"snippet": {"Says; rm": t, "url": "https://a.example/" * 9}}]} for t in TEXTS
    ),
}


@pytest.mark.parametrize("flags", EXPORTS)
def test_a_file_without_posts_names_the_flags_that_read_it(flags):
    with pytest.raises(FileError) as caught:
        posts(EXPORTS[flags])
    assert str(caught.value) == f"a.json holds no posts. Try: {flags}"
    found = posts(EXPORTS[flags], **as_options(shlex.split(flags)))
    assert [post.text for post in found] == TEXTS


@pytest.mark.parametrize("options", [{"records": "coments"}, {"columns": {"text": "txt"}}])
def test_a_mistyped_path_gets_the_same_advice(options):
    with pytest.raises(FileError, match=r"Try: --records comments$"):
        posts(EXPORTS["--records comments"], **options)


@pytest.mark.parametrize(
    ("content", "name", "ending"),
    [
        ("", "a.jsonl", "holds no posts$"),
        ("[]", "a.json", "holds no posts$"),
        ("id,text\n", "a.csv", "holds no posts$"),
        (lines([jetstream(collection="app.bsky.feed.like")]), "a.jsonl", "holds no posts$"),
        ("id,text\n1,a\n", "-", "At row 1: .*--format csv"),
    ],
)
def test_a_file_with_nothing_to_score_is_an_error(content, name, ending):
    with pytest.raises(FileError, match=ending):
        posts(content, name)


def test_records_before_the_first_post_are_kept_and_a_long_wrong_file_stops_early(monkeypatch):
    monkeypatch.setattr(reader, "RECORDS_HELD_BACK", 3)
    assert len(posts(lines([{"n": 1}] * 7 + [{"text": "a"}]))) == 8
    with pytest.raises(FileError, match=r"first 3 records hold no posts. Try: --column text=says"):
        posts(lines([{"says": "a b"}] * 7))


@pytest.mark.parametrize(
    "path", ["a.b", "a[].b[]", "$.a[*].b[*]", ".a[].b", '"a".*', "a.b[?text!='no']"]
)
def test_a_path_may_be_written_as_other_tools_write_it(path):
    document = json.dumps({"a": [{"b": [{"text": "x"}]}, {"b": [{"text": "y"}]}]})
    assert texts(document, "a.json", records=path) == ["x", "y"]


def test_a_filter_leaves_records_out_and_a_wrong_path_is_named():
    document = json.dumps({"a": [{"kind": "call"}, {"kind": "note", "text": "x"}]})
    assert read(document, "a.json", records="a[?kind=='note']")[0][0] == 2
    for path in ("a[0]", "a[?"):
        with pytest.raises(FileError, match="--records takes keys"):
            read(document, "a.json", records=path)


def test_a_damaged_or_different_line_is_an_error_and_costs_only_itself():
    content = '{"a": "x"}\n{"b": "cut\n{oops}\n{"b": 1}\n{"a": []}\n{"a": "y"}'
    first, cut, odd, other, last = texts(content, "a.jsonl", records="a")
    assert (first, cut, last) == ("x", "the JSON is cut short", "y")
    assert ("damaged" in odd, "nothing at 'a'" in other) == (True, True)


def test_a_document_far_over_the_limits_streams():
    file = io.BytesIO(b'{"about": [1, {}], "items": [' + b'{"text":"a"},' * 1_000_000)
    limits = FeedOptions(max_line_bytes=100)
    entries = PostFile(io.BufferedReader(file), "a.json", limits, records="items").posts()
    assert (next(entries).record, file.tell() < 200_000) == (b'{"text":"a"}', True)


def test_a_key_wins_over_a_path_and_a_path_may_be_any_expression():
    record = json.dumps({"a.b": "key", "a": {"b": "path"}, "t": "Tea", "m": [{"u": "a.png"}]})
    columns = {"text": "[t, a.b]", "id": "a.b", "images": "m[].u"}
    ((_, post),) = read(record, "a.jsonl", columns=columns)
    assert (post.id, post.text, post.images[0].path) == ("key", "Tea\npath", "a.png")
    (fault,) = texts(record, "a.jsonl", columns={"label": "abs(t)"})
    assert "the path 'abs(t)'" in fault


def test_a_chosen_field_overrules_a_feeds_own_and_leaves_it_the_others():
    tweet = json.dumps(tweet_v1("a", "7", user={"description": "b"}))
    (post,) = posts(tweet, columns={"text": "user.description"})
    assert (post.id, post.text, post.created_at) == ("7", "b", "2027-01-15T08:00:00Z")
    comments = lines([reddit(body="[removed]"), reddit(body="a")])
    assert [post.text for post in posts(comments, columns={"text": "body"})] == ["a"]


def test_an_archives_long_posts_get_their_text_from_the_file_beside_it(tmp_path):
    def script(name, records):
        return f"window.YTD.{name}.part0 = {json.dumps(records, indent=2)}"

    wholes = [f"Part {n} of a thread, " + "and on " * 60 for n in (1, 2)]
    notes = [{"createdAt": "2027-01-15T07:59:59.000Z", "core": {"text": t}} for t in wholes]
    (tmp_path / "note-tweet.js").write_text(script("note_tweet", [{"noteTweet": n} for n in notes]))
    cut = [f"{text[:270]}… https://t.co/a" for text in wholes[::-1]]
    tweets = [{"tweet": tweet_v1(text, key="full_text")} for text in (*cut, "short")]
    assert texts(script("tweets", tweets), str(tmp_path / "tweets.js")) == [*wholes[::-1], "short"]


@given(st.text('ab"\\[]{},:\n 1'), st.sampled_from([None, "a", "a.b", "*"]))
def test_any_damage_gives_posts_or_a_file_error(junk, path):
    for content in (junk, f'{{"a": [{junk}', f'{{\n"a": {{"b": "x y"}}{junk}'):
        try:
            entries = PostFile(
                io.BufferedReader(io.BytesIO(content.encode())), "a", OPTIONS, records=path
            )
            assert list(entries.posts())
        except FileError as error:
            assert str(error).startswith("a")
