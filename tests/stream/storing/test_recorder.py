from datetime import UTC, datetime

import pytest

from moodstream.feeds.posts import Post, to_json
from moodstream.feeds.terms import Terms
from moodstream.records.results import Result, TargetResult
from moodstream.records.scored import scored_post
from moodstream.records.trends import milliseconds, moment
from moodstream.stream.storing.mentions_topic import read_mention
from moodstream.stream.storing.recorder import own_time, shortened

PUBLISHED = "2026-03-02T12:00"


@pytest.mark.parametrize(
    ("created_at", "counted"),
    [
        ("2019-05-01T10:00:00Z", "2019-05-01T10:00"),
        ("Sun Mar 01 11:00:00 +0000 2026", "2026-03-01T11:00"),
        ("2026-03-01", "2026-03-01T00:00"),
        ("01/03/2026 08:00", "2026-03-01T08:00"),
        ("2026-03-02", PUBLISHED),
        ("2031-01-01", PUBLISHED),
        ("soon", PUBLISHED),
        (None, PUBLISHED),
    ],
)
def test_a_post_counts_at_its_own_time_where_that_is_known(created_at, counted):
    published = milliseconds(datetime.fromisoformat(PUBLISHED).replace(tzinfo=UTC))
    assert moment(own_time(created_at, published)).isoformat()[:16] == counted


def test_a_record_has_all_words_and_the_verdicts_that_count_or_as_few_words_as_asked():
    terms, names = Terms("acme|@help"), ("acme", "own", "@help", "Rival")
    fields = dict.fromkeys(Result.__struct_fields__) | {
        "id": "1\0",
        "label": "positive",
        "model": "m",
    }
    targets = [TargetResult(name, "negative", -0.5) for name in names]
    result = Result(**fields | {"terms": ["acme"], "targets": targets, "image_text": "ACME LIES"})
    post = Post(text="Look\0\ud83d", about=["@help", "Rival"], url="https://example.com/lies")
    (found,) = read_mention(to_json(scored_post(post, result, terms, 1, 2, 3)))
    assert (found.id, found.text, found.media_text) == ("1\0", "Look\ufffd\ufffd", "ACME LIES")
    assert [verdict.term for verdict in found.verdicts] == ["acme", "Rival"]
    assert b"lies" not in to_json(shortened(found, terms, 0)).lower()
    assert read_mention(b'{"kind": "post", "version": 3}') == read_mention(b"\xff") == []
