"""Targets and tags, from files in which any label may be missing."""

import random
import re

import pytest

import moodstream
from moodstream.train.config import TrainingError
from moodstream.train.examples import Example
from moodstream.train.post.datasets import read_labelled
from moodstream.train.post.identity import identity_twins
from moodstream.train.post.names import among_facts, joined, renamed
from moodstream.train.post.respelling import rated, respelled

FEELING = {"good": "positive", "bad": "negative"}


def partly_labelled(count):
    """The name `a` takes the feeling of the word before it, `g` means joy, and `h` sarcasm."""
    rng = random.Random(0)
    for at in range(count):
        first, second, mark = *rng.choices(list(FEELING), k=2), rng.choice("fgh")
        labels = {
            "label": FEELING[first],
            "targets": [
                {"term": "a", "label": FEELING[first]},
                {"term": "b", "label": FEELING[second]},
            ],
            "emotions": ["love"] * (mark == "g"),
            "sarcastic": mark == "h",
        }
        text = " ".join([first, "a", second, "b", mark, *rng.choices("cde", k=3)])
        yield {"text": text} | dict([list(labels.items())[at % 4]])


def judged(folder, *texts):
    with moodstream.load(post_model=folder, precision="fp32") as analyzer:
        return analyzer.score([{"text": text, "targets": ["a", "b"]} for text in texts])


@pytest.mark.slow
def test_each_head_learns_from_its_own_labels_and_outlasts_tuning_for_another(
    train_on_text, write_posts
):
    def check(folder):
        joyful, sarcastic = judged(folder, "good a bad b g c d e", "bad a good b h c d e")
        assert [t.label for t in joyful.targets + sarcastic.targets] == [
            *FEELING.values(),
            "negative",
            "positive",
        ]
        assert joyful.emotions["joy"] > 0.7 > 0.3 > sarcastic.emotions["joy"]
        assert sarcastic.sarcasm > 0.7 > 0.3 > joyful.sarcasm
        return joyful.label

    write_posts(partly_labelled(600))
    schedule = ("stages.tuned={epochs: 6, lr: 0.01, text_dropout: 0}", "patience=9")
    first = train_on_text("first", *schedule)
    assert check(first) == "positive"
    opposite = {"good": "negative", "bad": "positive"}
    write_posts(
        {"text": p["text"], "label": opposite[p["text"].split()[0]]} for p in partly_labelled(300)
    )
    assert check(train_on_text("second", f"init={first}", *schedule)) == "negative"


def test_a_spreadsheet_holds_every_kind_of_label(tmp_path):
    rows = [
        "text,targets,emotions,sarcastic,promotion",
        "a b,A: Negative | b=positive,Anger; grief,yes,FALSE",
        "c,,none,,1",
    ]
    (tmp_path / "mine.csv").write_text("\n".join(rows))
    full, calm = read_labelled(tmp_path / "mine.csv", faults := [])
    assert (full.label, full.targets) == (None, (("A", "negative"), ("b", "positive")))
    assert full.tags == {
        "emotions": ("anger", "sadness"),
        "sarcasm": ("sarcastic",),
        "promotion": (),
    }
    assert (calm.tags, faults) == ({"emotions": (), "promotion": ("promotion",)}, [])


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({"emotions": ["glee"]}, "unknown emotion 'glee'"),
        ({"sarcastic": "maybe"}, "true or false"),
        ({"promotion": "SUMMER20"}, "`promotion` is true or false"),
        ({"targets": [{"term": "a", "label": "good"}]}, "'a' has the label 'good'"),
    ],
)
def test_a_wrong_label_is_named_with_its_line(train_on_text, write_posts, labels, cause):
    write_posts([{"text": "a"} | labels, *partly_labelled(40)])
    with pytest.raises(TrainingError, match=f":1: .*{cause}"):
        train_on_text("run")


def test_derived_posts_keep_each_name_with_its_label():
    posts = [
        Example(
            "",
            "negative",
            "@acme lost it, Acme Air's fault",
            targets=(("@acme", "negative"), ("Acme Air", "neutral")),
        ),
        Example("", "neutral", "is Rival open", targets=(("Rival", "neutral"),)),
    ]
    for made in renamed(posts[:1], 20, random.Random(0)):
        (first, label), (second, _) = made.targets
        assert (made.text, label) == (f"{first} lost it, {second}'s fault", "negative")
    both = joined(posts, 20, random.Random(0))
    assert {(made.label, len(made.targets)) for made in both} == {("negative", 3)}


def test_a_post_among_facts_keeps_its_label_and_no_fact_names_its_names():
    praise = Example("", "positive", "Acme is great", targets=(("Acme", "positive"),))
    facts = [Example("", "neutral", text) for text in ("Acme opens at 9", "It is Monday.")]
    made = among_facts([praise, *facts], 60, random.Random(0))
    for post in made:
        praised = "Acme is great." in post.text
        assert (post.label, post.targets) == (
            ("positive", praise.targets) if praised else ("neutral", ())
        )
        assert not (praised and "Acme opens" in post.text)
    assert {"It is Monday. Acme is great.", "Acme is great. It is Monday."} <= {
        post.text for post in made
    }


def test_twins_differ_in_one_word_for_identity():
    posts = [
        Example("", "negative", "The driver was rude"),
        Example("", "neutral", "a Muslim bakery"),
    ]
    swapped, added, framed = identity_twins(posts, 3, random.Random(1))
    assert swapped.twin.startswith("a ") and swapped.twin.endswith(" bakery")
    assert added.twin.startswith("The ") and added.twin.endswith(" driver was rude")
    assert all(made.twin != made.text for made in (swapped, added, framed))


@pytest.mark.slow
def test_a_verdict_in_a_later_window_is_learnt_and_served(train_on_text, write_posts):
    """Windows hold ten words. `b` takes the feeling for itself, so `a` stays neutral."""

    def post(rng):
        word, taken = rng.choice(list(FEELING)), rng.random() < 0.5
        first = ["a", *rng.choices("cde", k=9)]
        text = " ".join([*first, *["b"] * taken, word, *rng.choices("cde", k=2)])
        verdicts = {"a": "neutral", "b": FEELING[word]} if taken else {"a": FEELING[word]}
        targets = [{"term": name, "label": label} for name, label in verdicts.items()]
        return {"text": text, "label": FEELING[word], "targets": targets, "promotion": taken}

    rng = random.Random(0)
    plain = [{"text": " ".join(rng.choices("acde", k=10)), "label": "neutral"} for _ in range(100)]
    write_posts([*plain, *(post(rng) for _ in range(300))])
    folder = train_on_text(
        "run", "stages.tuned={epochs: 8, lr: 0.01, text_dropout: 0}", "patience=9"
    )
    opening = "a c d e c d e c d e"
    found = judged(folder, f"{opening} bad c d", f"{opening} good e c", f"{opening} b bad c d")
    assert [[t.label for t in result.targets] for result in found] == [
        ["negative"],
        ["positive"],
        ["neutral", "negative"],
    ]
    assert found[2].promotion > 0.7 > 0.3 > found[0].promotion


def test_a_made_up_rating_agrees_with_its_label():
    posts = [Example("", "positive", "Lovely"), Example("", "negative", "Awful")]
    shares = [
        (int(found[1]) / int(found[2]), made.label)
        for made in rated(posts, 400, random.Random(0))
        if (found := re.search(r"(\d+) ?(?:/|out of) ?(\d+)", made.text))
    ]
    assert len(shares) > 100
    assert {(share > 0.5, label) for share, label in shares} == {
        (True, "positive"),
        (False, "negative"),
    }


def test_a_mask_keeps_the_labels_and_a_tone_tag_turns_praise():
    swearing = Example("", "negative", "Acme is shit", targets=(("Acme", "negative"),))
    praise = Example("", "positive", "Love Rival", targets=(("Rival", "positive"),))
    masked, _, tagged = respelled([swearing, praise], 3, random.Random(0))
    assert re.fullmatch(r"Acme is sh[*1!][*t]", masked.text)
    assert (masked.label, masked.targets) == (swearing.label, swearing.targets)
    assert (tagged.text, tagged.label) == ("Love Rival /s", "negative")
    assert tagged.targets == (("Rival", "negative"),)
