"""Targets, emotions and sarcasm in results, from the shipped model."""

import json
import random

import pytest

import moodstream
from benchmarks import drawn
from tests.pictures import SAMPLES, SUNSHINE, encode, inline

pytestmark = pytest.mark.slow

FILLER = "The train leaves the station at nine. The office is on the second floor. " * 30


@pytest.fixture(scope="module")
def analyzer():
    with moodstream.load(terms="united,delta") as loaded:
        yield loaded


def verdicts(result):
    return {target.term: target.label for target in result.targets}


@pytest.mark.parametrize(
    ("text", "bad", "good"),
    [
        (
            "@united lost my bag again. Switched to @delta and they were wonderful",
            "united",
            "delta",
        ),
        ("#Acme is terrible, #Rival is great", "acme", "rival"),
        ("I love Booking.com but Trips.com is awful", "Trips.com", "Booking.com"),
        (f"Acme is terrible. {FILLER} Rival is great. {FILLER}", "Acme", "Rival"),
        ("Acmeは最悪だったけど、Rivalは最高でした", "Acme", "Rival"),
    ],
    ids=["handles", "hashtags", "sites", "long", "japanese"],
)
def test_each_name_gets_its_own_verdict(analyzer, text, bad, good):
    (result,) = analyzer.score([{"text": text, "targets": [bad, {"term": good}]}])
    assert verdicts(result) == {bad: "negative", good: "positive"}


def test_watched_terms_are_targets_and_change_nothing_else(analyzer):
    text = "Ditched United, and Rival has been brilliant"
    watched, both = analyzer.score([text, {"text": text, "targets": ["Rival", "Nobody"]}])
    with moodstream.load() as unwatching:
        (plain,) = unwatching.score([text])
    assert (watched.terms, list(verdicts(watched))) == (["united"], ["united"])
    assert verdicts(both) == verdicts(watched) | {"Rival": "positive"}
    assert [warning.code for warning in both.warnings] == ["target_not_found"]
    assert len({(r.score, r.sarcasm, *r.emotions.values()) for r in (plain, watched, both)}) == 1


def test_a_screenshot_counts_for_the_names_in_it_and_in_its_caption(analyzer):
    shot = [{"path": str(SAMPLES / "screenshot.png")}]
    inside, captioned = analyzer.score(
        [
            {"images": shot, "targets": ["Acme", "City News"]},
            {"text": "@united this", "images": shot},
        ]
    )
    assert inside.image_text == "Acme charged me twice and nobody answers the phone. Never again."
    assert verdicts(inside) == {"Acme": "negative"}
    assert (captioned.label, captioned.terms) == ("negative", ["united"])


def test_unread_words_give_a_warning_and_no_confident_neutral(analyzer):
    shot = drawn.screenshot("ההזמנה הגיעה שבורה ואף אחד לא עונה לטלפון", "light", random.Random(1))
    (result,) = analyzer.score([{"text": "From Tuesday", "images": [inline(encode(shot))]}])
    assert [warning.code for warning in result.warnings] == ["text_unread"]
    assert (result.label, result.probabilities["neutral"]) == ("neutral", 0.5)
    assert sum(result.probabilities.values()) == pytest.approx(1, abs=0.001)
    assert not result.image_text


def test_screenshots_in_other_scripts_get_their_labels(analyzer, public_data):
    folder = public_data.parent / "cases" / "media"
    rows = list(map(json.loads, (folder / "pictures.jsonl").read_text("utf-8").splitlines()))
    posts = [{"images": [{"path": str(folder / row["images"][0]["path"])}]} for row in rows]
    assert [result.label for result in analyzer.score(posts)] == [row["expect"] for row in rows]


def test_what_a_handle_spells_does_not_colour_its_verdict(analyzer):
    names = ["@happy_customer", "@worst_ever", "awful.com"]
    results = analyzer.score([{"text": f"ask {n} about it", "targets": [n]} for n in names])
    assert len({result.targets[0].score for result in results}) == 1


def test_emotions_and_sarcasm_need_words(analyzer):
    furious, glad, wry, link, picture = analyzer.score(
        [
            "I am furious, this is outrageous",
            "So happy with it, thank you",
            "Oh great, my flight is cancelled again. Just what I needed",
            "https://example.com/a",
            {"images": [inline(SUNSHINE)]},
        ]
    )
    assert [max(r.emotions, key=r.emotions.get) for r in (furious, glad)] == ["anger", "joy"]
    assert (wry.label, wry.sarcasm > 0.5 > glad.sarcasm) == ("negative", True)
    assert not any((link.emotions, link.sarcasm, picture.emotions, picture.sarcasm))


def test_a_model_without_the_head_gives_each_name_the_posts_verdict(new_model):
    with moodstream.load(post_model=new_model("text"), precision="fp32") as own:
        (result,) = own.score([{"text": "good a", "targets": ["a"]}])
    assert result.targets == [moodstream.TargetResult("a", result.label, result.score)]


def test_too_many_targets_are_refused(analyzer):
    (failure,) = analyzer.score([{"text": "a", "targets": list(map(str, range(51)))}])
    assert failure.error.code == "limit_exceeded"
