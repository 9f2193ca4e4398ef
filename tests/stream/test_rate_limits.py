import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodstream.stream.rate_limits import LONGEST_SECONDS, seconds_to_reset

NOW = {"Date": "Sun, 09 Sep 2001 01:46:40 GMT"}  # Unix time 1,000,000,000


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "Sun, 09 Sep 2001 01:47:00 GMT"}, 20),
        ({"RateLimit-Reset": "1000000240"}, 241),
        ({"RateLimit-Reset": "30"}, 30),
        ({"X-RateLimit-Reset": "2001-09-09T01:50:00.000000Z"}, 200),
        ({"Retry-After": "soon", "RateLimit-Reset": "30"}, 30),
        ({"Retry-After": "-5"}, 0),
        ({"Retry-After": "86400"}, LONGEST_SECONDS),
        ({}, None),
    ],
)
def test_each_way_to_name_the_reset(headers, seconds):
    assert seconds_to_reset(NOW | headers) == seconds


@given(st.text() | st.floats().map(str) | st.datetimes().map(str))
def test_no_header_gives_an_unbounded_wait(value):
    assert 0 <= (seconds_to_reset({"Retry-After": value}) or 0) <= LONGEST_SECONDS
