import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodstream.analysis.copies import own_words
from moodstream.analysis.excerpts import excerpt
from moodstream.analysis.phrases import Phrases, Usual, distinct
from moodstream.analysis.words import wording
from moodstream.feeds.terms import Terms
from moodstream.stream.trends.endpoint import inert

TERMS = Terms("acme")


def phrases_of(texts, usual=()):
    own, others = ([wording(text, TERMS) for text in found] for found in (texts, usual))
    return [*distinct(Phrases(own, [1] * len(own), Usual(others)).best(20))]


def test_phrases_are_what_usual_posts_lack_and_not_grammar_abuse_or_the_term():
    rng = random.Random(0)

    def posts(count, *causes):
        return [
            f"@acme {rng.choice(causes)} w{rng.random()}x, my flight is the worst, Acme"
            for _ in range(count)
        ]

    angry = posts(30, "I am on hold", "left on hold", "On Hold for") + posts(9, "delays", "delayed")
    found = phrases_of(angry, posts(100, "hello"))
    assert [(phrase.text[:7], len(phrase.posts)) for phrase in found] == [
        ("on hold", 30),
        ("delayed", 9),
    ]


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (["Otra vez {} para mí", "Es que hay {}", "Y con el {} ya"], "cobro doble"),
        (["Die {} ist nicht da", "Und wieder die {}", "Wo ist die {}"], "erstattung"),
        (["また{}です", "{}がひどい", "今日も{}だ"], "通信障害"),
    ],
)
def test_phrases_in_other_languages(frames, cause):
    found = phrases_of([frame.format(cause) for frame in frames])
    assert [phrase.text for phrase in found] == [cause]


def test_near_copies_have_the_same_words_and_short_texts_keep_their_numbers():
    text = "Acme's kettle caught fire in my kitchen"
    assert own_words(f"RT @user: {text.upper()} 42 https://t.example/1") == own_words(text)
    assert own_words("1 star") != own_words("5 star")


@given(st.lists(st.text("ab c.'東のー#@\u0301", max_size=20), max_size=8))
def test_any_texts_give_phrases_that_some_of_them_have(texts):
    for phrase in phrases_of(texts * 3):
        assert phrase.text and 0 < len(phrase.posts) <= 3 * len(texts)


def test_an_excerpt_is_the_part_around_the_term_in_whole_words():
    text = excerpt(f"{'before ' * 100}Acme\x1b{' after' * 100}", terms=TERMS, chars=60)
    assert re.fullmatch("…(before )+Acme ( after)+…", text)
    assert excerpt("Acme", terms=TERMS, chars=0) == ""


@pytest.mark.parametrize(
    "text",
    [
        "<!channel> <@U123> @everyone @here <at>all</at>",
        "&lt;!here&gt; &#64;room",
        "[your bank](https://evil.example) <https://evil.example|your bank>",
        "evil.example/login www.evil.example 192.0.2.1 HTTP://evil",
        "*bold* `code`\n# A forged heading\u202e",
    ],
)
def test_a_posts_text_cannot_ping_link_or_format(text):
    assert not re.search(r"[@<>\[\]*`\n\u202e]|://|&#?\w+;|\w\.[a-z]|\d+\.\d+\.\d", inert(text))


def test_plain_words_are_sent_as_they_are():
    assert inert(text := "AT&T took $12.50 twice. Why? It's 50% more!") == text
