from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moodstream.errors import BadQuery
from moodstream.store import filters, search
from moodstream.store.languages import detect_languages
from moodstream.store.terms import id_of_name
from tests.stored import DAY, MARCH, ids_of, put, rows_of, scored

TEXTS = {
    "en": "No REFUND for my lost bag, don't fly Acme 😡",
    "en2": "The bag was lost, but they refunded it",
    "es": "Perdí mi maleta y no me dan el reembolso",
    "ru": "Возврат денег не пришёл",
    "zh": "我的行李丢了，还不退款",
    "ko": "배송이 너무 느려요",
    "hi": "मेरा सामान खो गया",
    "ar": "ضاعت حقيبتي",
    "th": "กระเป๋าหายไปแล้ว",
}


@pytest.fixture
def posts(store):
    put(store, *(scored(name, text) for name, text in TEXTS.items()))
    return store


def test_words_phrases_and_operators_in_any_script(posts, monkeypatch):
    expected = {
        "refund": "en",
        "refund*": "en en2",
        "lost bag": "en en2",
        '"lost bag"': "en",
        "“was lost”": "en2",
        "bag NOT refund": "en2",
        "bag AND -(refund OR nothing)": "en2",
        "(maleta OR bag) AND (no OR NOT lost)": "en es",
        "NOT bag NOT perdi NOT возврат NOT 行李 NOT 배송 NOT सामान NOT حقيبتي": "th",
        "don’t & 😡": "en",
        "ПРИШЕЛ OR 退款 OR กระเป๋า": "ru th zh",
        "款退 OR सामा OR fund": "",
        '"or" OR near:1 OR \'; DROP': "",
    }
    for few in (filters.FEW, 1):  # led by the words, and by the order
        monkeypatch.setattr(filters, "FEW", few)
        assert {words: " ".join(ids_of(posts, words=words)) for words in expected} == expected


@pytest.mark.parametrize("words", ["a AND", "(a", "a)", "&", "OR a", "(" * 9 + "a", "a " * 200])
def test_an_unclear_search_says_what_is_wrong(words):
    with pytest.raises(BadQuery, match="search"):
        filters.parse_query(words)


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*"()\"'*-:\\\0^ \ud83d", "a", "東", " AND ", " OR ", " NOT "])))
def test_any_search_gives_rows_or_a_reason(posts, parts):
    with suppress(BadQuery):
        assert {*ids_of(posts, words="".join(parts))} <= {*TEXTS}


def test_filters_and_orders_hold_across_pages(store, monkeypatch):
    made = [
        scored(
            n,
            score=(n % 5 - 2) / 2,
            time=MARCH + n // 2 * DAY,
            terms=("acme", "rival")[: 1 + n % 2],
            source=("Reddit", "x")[n % 3 > 0],
            author=f"@User{n % 4}",
            reach=n % 7 or None,
            lang=("es", "en")[n % 2],
            tags={"anger": n % 6 / 10},
        )
        for n in range(40)
    ]
    put(store, *made)
    monkeypatch.setattr(search, "ROWS_AT_ONCE", 7)
    for sort, sign in (("time", -1), ("reach", -1), ("score", 1)):
        rows = rows_of(store, sort)
        values = [row["time"].timestamp() if sort == "time" else row[sort] or 0 for row in rows]
        assert values == sorted(values, key=lambda value: sign * value)
        assert len({(row["id"], row["term"]) for row in rows}) == len(rows) == 60
    for few in (filters.FEW, 2):
        monkeypatch.setattr(filters, "FEW", few)
        acme = {"terms": [id_of_name("acme")], "labels": ["Negative"]}
        assert ids_of(store, **acme, sources=["reddit"], langs=["ES-mx"]) == ["0", "30", "36", "6"]
        assert ids_of(store, **acme, authors=["user1"], feelings=["anger"]) == ["21", "5"]
        assert ids_of(store, **acme, since_ms=MARCH + 5 * DAY, until_ms=MARCH + 7 * DAY) == [
            "10",
            "11",
        ]


def test_posts_get_their_language_unless_their_feed_named_one(posts):
    put(
        posts, scored("own", "The bag was lost", lang="de"), scored("und", TEXTS["en2"], lang="und")
    )
    while detect_languages(posts):
        pass
    found = {row["id"]: row["lang"] for row in rows_of(posts)}
    assert found == {name: name[:2] for name in TEXTS} | {"own": "de", "und": "en"}
