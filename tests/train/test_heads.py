"""Targets, emotions and sarcasm, from files in which any label may be missing."""

import random

import pytest

import moodstream
from moodstream.train import whole_run
from moodstream.train.config import TrainingError
from moodstream.train.config_files import load_config
from moodstream.train.examples import Example
from moodstream.train.post.datasets import read_labelled
from moodstream.train.post.identity import identity_twins
from moodstream.train.post.names import joined, renamed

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


@pytest.fixture
def train(config_file, tmp_path, monkeypatch):
    monkeypatch.setattr("moodstream.train.post.training.plot_predictions", lambda *_: None)
    monkeypatch.setattr("moodstream.train.report.RESAMPLES", 2)

    def run(name, *overrides):
        plain = ["augment=null", "losses.dbcl=0", "model.image=null", "stages.frozen.epochs=0"]
        whole_run.train(load_config(config_file, [*plain, f"output={tmp_path}/{name}", *overrides]))
        return tmp_path / name

    return run


def judged(folder, *texts):
    with moodstream.load(post_model=folder, precision="fp32") as analyzer:
        return analyzer.score([{"text": text, "targets": ["a", "b"]} for text in texts])


@pytest.mark.slow
def test_each_head_learns_from_its_own_labels_and_outlasts_tuning_for_another(train, write_posts):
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
    first = train("first", *schedule)
    assert check(first) == "positive"
    opposite = {"good": "negative", "bad": "positive"}
    write_posts(
        {"text": p["text"], "label": opposite[p["text"].split()[0]]} for p in partly_labelled(300)
    )
    assert check(train("second", f"init={first}", *schedule)) == "negative"


def test_a_spreadsheet_holds_every_kind_of_label(tmp_path):
    rows = [
        "text,targets,emotions,sarcastic",
        "a b,A: Negative | b=positive,Anger; grief,yes",
        "c,,none,",
    ]
    (tmp_path / "mine.csv").write_text("\n".join(rows))
    full, calm = read_labelled(tmp_path / "mine.csv", faults := [])
    assert (full.label, full.targets) == (None, (("A", "negative"), ("b", "positive")))
    assert (full.emotions, full.sarcastic) == (("anger", "sadness"), True)
    assert (calm.emotions, calm.sarcastic, faults) == ((), None, [])


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({"emotions": ["glee"]}, "unknown emotion 'glee'"),
        ({"sarcastic": "maybe"}, "true or false"),
        ({"targets": [{"term": "a", "label": "good"}]}, "'a' has the label 'good'"),
    ],
)
def test_a_wrong_label_is_named_with_its_line(train, write_posts, labels, cause):
    write_posts([{"text": "a"} | labels, *partly_labelled(40)])
    with pytest.raises(TrainingError, match=f":1: .*{cause}"):
        train("run")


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


def test_twins_differ_in_one_word_for_identity():
    posts = [
        Example("", "negative", "The driver was rude"),
        Example("", "neutral", "a Muslim bakery"),
    ]
    swapped, added, framed = identity_twins(posts, 3, random.Random(1))
    assert swapped.twin.startswith("a ") and swapped.twin.endswith(" bakery")
    assert added.twin.startswith("The ") and added.twin.endswith(" driver was rude")
    assert all(made.twin != made.text for made in (swapped, added, framed))
