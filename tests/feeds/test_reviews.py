"""Exports of reviews and comments, as they come."""

import io
import json
from datetime import date

import pytest

from moodstream.feeds.dates import read_date
from moodstream.feeds.events import parse_events
from moodstream.feeds.files.reader import PostFile
from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.posts import Post
from moodstream.importing.dating import date_in
from moodstream.importing.scored_files import of_row
from moodstream.stream.tabular import titles


def posts_of(content, name="reviews.csv", **columns):
    entries = PostFile(
        io.BufferedReader(io.BytesIO(content)), name, FeedOptions(), None, columns
    ).posts()
    return [post for entry in entries for post in parse_events(entry.record, FeedOptions())]


@pytest.mark.parametrize(
    ("table", "columns", "texts"),
    [
        ("Rating,Title,Review\n1,A scam,Got it\n5,Fine,\n4,,\n", {}, ["A scam\nGot it", "Fine"]),
        ("Review Title,Review Text\nA scam,Got it\n", {}, ["A scam\nGot it"]),
        ("title,review\nA scam,Got it\n", {}, ["A scam\nGot it"]),
        ("title,comment\nWorst fails of May,Lovely\n", {}, ["Lovely"]),
        ("rating,title,review\n1,A scam,Got it\n", {"text": "review"}, ["Got it"]),
        ("Subject,Says\nHelp,It broke\n", {"text": "[subject, says]"}, ["Help\nIt broke"]),
    ],
)
def test_a_review_is_read_with_its_own_title_and_bare_stars_are_passed_over(table, columns, texts):
    assert [post.text for post in posts_of(table.encode(), **columns)] == texts


def test_a_youtube_thread_gives_its_replies():
    def comment(name, **text):
        return {"kind": "youtube#comment", "id": name, "snippet": text | {"publishedAt": "2026"}}

    thread = {
        "kind": "youtube#commentThread",
        "id": "a",
        "snippet": {"topLevelComment": comment("a", textOriginal="a < b")},
        "replies": {"comments": [comment("b", textDisplay="it&#39;s <b>broken</b>")]},
    }
    for record in (thread, {"kind": "youtube#commentThreadListResponse", "items": [thread]}):
        found = posts_of(json.dumps(record).encode(), "page.json")
        assert [(post.id, post.text, post.created_at) for post in found] == [
            ("a", "a < b", "2026"),
            ("b", "it's broken", "2026"),
        ]


def test_an_app_store_review_is_its_title_and_body():
    said = {"rating": 1, "title": "A scam", "body": "Got it", "createdDate": "2026-03-14"}
    page = {"data": [{"type": "customerReviews", "id": "7", "attributes": said}], "meta": {"n": 1}}
    (post,) = posts_of(json.dumps(page).encode(), "page.json")
    assert (post.id, post.text, post.created_at) == ("7", "A scam\nGot it", "2026-03-14")
    assert post.meta["rating"] == 1


def test_a_column_of_the_users_is_never_read_back_as_ours():
    theirs = {"text": "I love it", "Terms": "net 30", "promotion": "1", "Target Scores": "x"}
    ours = {"label": "positive", "modalities": "text"}
    cells = theirs | {title: ours.get(name, "") for name, title in titles(ours, theirs).items()}
    judged = of_row(cells)
    assert (judged.label, judged.terms, judged.tags) == ("positive", [], {})


def test_each_shared_export_gives_its_three_posts_with_their_dates(public_data):
    files = sorted((public_data.parent / "cases" / "formats").iterdir())
    assert len(files) >= 6
    for file in files:
        with file.open("rb") as opened:
            entries = list(PostFile(opened, file.name, FeedOptions()).posts())
        days = [
            read_date(post.created_at or date_in(json.loads(entry.record))).dmy.date()
            for entry in entries
            for post in parse_events(entry.record, FeedOptions())
            if isinstance(post, Post)
        ]
        assert (file.name, days) == (file.name, [date(2026, 3, day) for day in (13, 14, 15)])
