from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from moodstream.feeds.events import to_events
from moodstream.feeds.frames import frame_rows
from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.posts import Post
from moodstream.feeds.values import plain
from tests.native import tweet_v1

COLUMNS = {
    "Tweet ID": [7, None],
    "Comment": ["I love it", None],
    "image": [None, "a.png"],
    "created_at": [datetime(2026, 3, 1, 8, tzinfo=UTC), None],
    "likes": [3, 4],
}


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_a_frames_rows_are_posts(kind):
    assert [{k: v for k, v in post.items() if v} for post in frame_rows(kind(COLUMNS))] == [
        {"id": 7, "text": "I love it", "created_at": "2026-03-01T08:00:00Z", "meta": {"likes": 3}},
        {"images": [{"path": "a.png"}], "meta": {"likes": 4}},
    ]


@pytest.mark.parametrize(
    ("columns", "cause"), [(["Says"], "needs a column.*Says"), (["body", "comment"], "'body' or")]
)
def test_a_frame_whose_text_is_not_clear_is_refused(columns, cause):
    with pytest.raises(ValueError, match=cause):
        frame_rows(pd.DataFrame(columns=columns))


def test_a_frames_column_can_be_named_or_reached_by_a_path():
    frame = pl.DataFrame({"Says": ["a"], "by": [{"key": 7}]})
    (post,) = frame_rows(frame, {"text": "says", "id": "by.key"})
    assert (post["text"], post["id"]) == ("a", 7)
    with pytest.raises(ValueError, match="no record has the field 'Sayz'"):
        frame_rows(frame, {"text": "Sayz"})


def test_a_frame_of_tweets_gives_their_whole_text_where_it_has_it():
    whole = tweet_v1("cut…", extended_tweet={"full_text": "whole"})
    frame = pd.DataFrame([whole, tweet_v1("short", "2"), whole | {"extended_tweet": "{...}"}])
    posts = (to_events(row, FeedOptions(), Post)[0] for row in frame_rows(frame))
    assert [post.text for post in posts] == ["whole", "short", "cut…"]


def test_what_is_no_frame_is_left_alone():
    assert frame_rows(["a"]) is frame_rows(pd.Series(["a"])) is None


def test_the_values_of_numpy_and_pandas_become_plain():
    given = [np.int64(5), np.float32(0.1), np.bool_(True), np.str_("a"), np.arange(2)]
    found = plain({np.int64(1): given})
    assert repr(found) == "{1: [5, 0.1, True, 'a', [0, 1]]}"
    assert plain([pd.NA, pd.NaT, np.nan, np.datetime64("NaT", "s")]) == [None] * 4
    days = [pd.Timestamp("2026-03-01"), np.datetime64("2026-03-01", "ns")]
    assert plain(days) == ["2026-03-01T00:00:00"] * 2
