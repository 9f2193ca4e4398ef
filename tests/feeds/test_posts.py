import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodstream.feeds.limits import Limits
from moodstream.feeds.posts import Post, Rejected, parse_object, to_json, to_post

LIMITS = Limits()
ANY_TEXT = st.text(st.characters(exclude_categories=()))
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | ANY_TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(ANY_TEXT, inner, max_size=3),
    max_leaves=8,
)


def parse(fields):
    raw = fields if isinstance(fields, bytes) else json.dumps(fields).encode()
    return to_post(parse_object(raw, LIMITS), LIMITS, Post)


@pytest.mark.parametrize(
    ("record", "code", "named"),
    [
        (b"", "invalid_json", "JSON"),
        (b'{"text": "cut', "invalid_json", "JSON"),
        (b'{"text": "caf\xe9"}', "invalid_json", "UTF-8"),
        (b'{"text": "a", "meta": 1e99999999999999999999}', "invalid_json", "JSON"),
        (b"[]", "invalid_field", "object"),
        ({"text": 5}, "invalid_field", "text"),
        ({"text": "a", "id": True}, "invalid_field", "id"),
        ({"images": "a.jpg"}, "invalid_field", "images"),
        ({"images": [{}]}, "invalid_field", "images[0]"),
        ({"images": [{"url": "a", "path": "b"}]}, "invalid_field", "exactly one"),
        ({}, "empty_post", "text"),
        ({"text": " \n", "images": []}, "empty_post", "text"),
        ({"text": "a" * 100_001}, "limit_exceeded", "100,000"),
        ({"images": [{"url": "a"}] * 21}, "limit_exceeded", "20"),
        ({"text": "a", "meta": "m" * 70_000}, "limit_exceeded", "meta"),
        ({"text": "a", "id": "i" * 2000}, "limit_exceeded", "id"),
        (b"[" * 1_000_000, "limit_exceeded", "64 levels"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_record_is_rejected_with_its_cause(record, code, named):
    with pytest.raises(Rejected) as caught:
        parse(record)
    assert caught.value.code == code
    assert named in caught.value.message


def test_a_rejection_keeps_the_id():
    with pytest.raises(Rejected) as caught:
        parse({"id": 7, "text": []})
    assert caught.value.post_id == "7"


def test_null_is_absent_and_unknown_fields_are_ignored():
    assert parse({"text": "a", "id": None, "images": None, "likes": 3}) == Post(text="a")


@pytest.mark.parametrize("digits", ["0", "123456789012345678901234567890", "12345678901234567.10"])
def test_a_numeric_id_keeps_every_digit(digits):
    assert parse(b'{"text": "a", "id": %s}' % digits.encode()).id == digits


def test_nesting_is_counted_outside_strings_only():
    def nested(levels):
        return b'{"text": "\\"%s", "meta": %s}' % (
            b"[" * 99,
            b"[" * (levels - 1) + b"]" * (levels - 1),
        )

    assert parse(nested(64)).text.endswith("[")
    with pytest.raises(Rejected, match="64 levels"):
        parse(nested(65))


def test_meta_keeps_numbers_that_a_float_cannot():
    meta = b'{"a":0.12345678901234567890123,"b":123456789012345678901234567890}'
    assert to_json(parse(b'{"text": "a", "meta": %s}' % meta).meta) == meta


@given(JSON)
def test_meta_comes_back_unchanged(meta):
    sent = json.loads(json.dumps(meta))
    assert json.loads(to_json(parse({"text": "a", "meta": meta}).meta).decode()) == sent


@given(
    st.binary()
    | st.dictionaries(st.sampled_from([*Post.__struct_fields__, "x"]), JSON)
    | st.fixed_dictionaries(
        {"images": st.lists(st.dictionaries(st.sampled_from(["url", "data"]) | ANY_TEXT, JSON))}
    )
)
def test_any_record_gives_a_post_or_a_rejection(record):
    try:
        post = parse(record)
    except Rejected as rejected:
        assert to_json([rejected.message, rejected.post_id])
    else:
        assert post.text or post.images or post.video
        assert post.id is None or post.id.encode()
