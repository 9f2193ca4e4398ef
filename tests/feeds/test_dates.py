from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodstream.feeds.dates import read_date

MOMENT = datetime(2026, 3, 14, 15, 9, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14T15:09:00.000Z",
        "2026-03-14 07:09:00 -0800",
        "2026-03-14 15:09:00 UTC",
        " 2026/3/14 15:09",
        "2026年3月14日 15:09",
        "20260314150900",
        "Sat Mar 14 15:09:00 +0000 2026",
        "Sat, 14 Mar 2026 16:09:00 +0100",
        "Sat Mar 14 2026 16:09:00 GMT+0100 (Central European Standard Time)",
        "March 14, 2026 at 11:09 AM EDT",
        "Mar 14, 2026 · 3:09 PM UTC",
        "14-Mar-26 15:09",
        "14/03/2026 15:09",
        "3/14/26 3:09\u202fPM",
        "14.03.2026, 15:09",
        "1773500940",
        "1773500940000",
        "1773500940.0",
        "46095,63125",
    ],
)
def test_a_date_is_read_as_people_write_it(text):
    assert set(filter(None, read_date(text))) == {MOMENT}


def test_day_and_month_may_be_either_way_round_but_not_between_points():
    assert [found.month for found in read_date("01/02/2026")] == [2, 1]
    assert [found.month for found in read_date("01.02.2026")] == [2, 2]


def test_only_a_time_without_a_zone_takes_the_given_one():
    tokyo = ZoneInfo("Asia/Tokyo")
    assert read_date("2026-03-15 00:09", tokyo).dmy == read_date("1773500940", tokyo).dmy == MOMENT


@pytest.mark.parametrize(
    "text",
    [
        "",
        "soon",
        "7",
        "2026",
        "14 March",
        "15:09",
        "31/31/2026",
        "2026-14-03",
        "14 March 2026 15:09 +9900",
        "2026-03-14 15:09 IST",
    ],
)
def test_what_is_missing_or_unclear_is_not_made_up(text):
    assert read_date(text) == (None, None)


@given(st.text("0123456789-+/.:, TZMarGMT\x00٣", max_size=40))
def test_any_text_gives_an_instant_or_none(text):
    assert all(found is None or found.timestamp() > 0 for found in read_date(text))
