import random
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodstream.analysis.excerpts import excerpt
from moodstream.analysis.phrases import Phrases, Said, Usual
from moodstream.feeds.terms import Terms
from moodstream.records.results import Result, TargetResult
from moodstream.stream.trends.endpoint import inert
from moodstream.stream.trends.mentions import mention_of
from moodstream.stream.trends.recorder import is_old

TERMS = Terms("acme")


def phrases_of(texts, usual=()):
    said = [Said(str(at), text, -0.5) for at, text in enumerate(texts)]
    return Phrases(said, Usual(usual, TERMS), TERMS)


def test_phrases_are_what_usual_posts_lack_and_not_grammar_abuse_or_the_term():
    rng = random.Random(0)

    def posts(count, *causes):
        return [
            f"@acme {rng.choice(causes)} w{rng.random()}x, my flight is the worst, Acme"
            for _ in range(count)
        ]

    angry = posts(30, "I am on hold", "left on hold", "On Hold for") + posts(9, "delays", "delayed")
    found = phrases_of(angry, posts(100, "hello")).leading(5, 1, distinct=True)
    assert [(phrase.text[:7], phrase.posts) for phrase in found] == [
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
    found = phrases_of([frame.format(cause) for frame in frames]).leading(5, 1, distinct=True)
    assert [phrase.text for phrase in found] == [cause]


def test_reposts_fold_into_their_original():
    text = "Acme's kettle caught fire"
    copies = [f"RT @user{n}: {text} https://t.example/{n}" for n in range(4)]
    phrases = phrases_of([*copies, text, "Acme is slow"])
    examples = phrases.examples(phrases.leading(5, 1, distinct=False), 3)
    assert [(e.text, e.copies) for e in examples] == [(text, 5), ("Acme is slow", 1)]


@given(st.lists(st.text("ab c.'東のー#@\u0301", max_size=20), max_size=8), st.booleans())
def test_any_texts_give_phrases_that_some_of_them_have(texts, distinct):
    for phrase in phrases_of(texts * 3).leading(5, 1, distinct=distinct):
        assert phrase.text and phrase.examples and 0 < phrase.posts <= 3 * len(texts)


def test_an_excerpt_is_the_part_around_the_term_in_whole_words():
    text = excerpt(f"{'before ' * 100}Acme\x1b{' after' * 100}", terms=TERMS, chars=60)
    assert re.fullmatch("…(before )+Acme ( after)+…", text)
    assert excerpt("Acme", terms=TERMS, chars=0) == ""


def test_a_mention_has_the_words_of_pictures_and_the_verdicts_of_watched_terms_only():
    fields = dict.fromkeys(Result.__struct_fields__) | {"id": "1", "label": "positive"}
    targets = [TargetResult("acme", "negative", -0.5), TargetResult("own", "positive", 0.5)]
    result = Result(**fields | {"terms": ["acme"], "targets": targets, "image_text": "ACME LIES"})
    mention = mention_of(result, "Look", TERMS, 300)
    assert (mention.text, mention.verdicts) == ("Look · ACME LIES", [("acme", "negative", -0.5)])


@pytest.mark.parametrize(
    ("created_at", "old"),
    [
        ("2019-05-01T10:00:00Z", True),
        ("Sun Mar 01 11:00:00 +0000 2026", True),
        ("01/02/2019", True),
        ("2026-03-01T13:00:00Z", False),
        ("2026-03-01", False),
        ("02/03/2026", False),
        ("2031-01-01", False),
        ("soon", False),
        (None, False),
    ],
)
def test_a_post_is_old_only_if_it_surely_is(created_at, old):
    assert is_old(created_at, datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp() * 1000) == old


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
