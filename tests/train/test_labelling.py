"""The project's own labels: from a reader's answers to training's examples."""

import gzip
import json
import re

import pytest

from moodstream.train.config import TrainingError
from moodstream.train.configs import LABELS
from moodstream.train.labelling.batches import Chosen, agreed, keep, read_answers, write_batches
from moodstream.train.labelling.choosing import doubt
from moodstream.train.labelling.files import Answer, any_of, joined_to_posts, read_labels

TEXTS = ["Thanks a lot @Acme,\nRival  Air never lost it", "Ждём Сбербанка", "It keeps crashing"]
ANSWERS = "1 ns|@acme n|Rival Air p\n2 oa|Сбербанк o\n3 n\n"


@pytest.fixture
def folder(tmp_path):
    with gzip.open(tmp_path / "posts.jsonl.gz", "wt") as file:
        file.writelines(json.dumps({"text": text}) + "\n" for text in TEXTS)
    write_batches(tmp_path, [Chosen("posts.jsonl.gz", text) for text in TEXTS])
    return tmp_path


def answered(folder, answers):
    (folder / "answers" / "000.txt").write_text(answers, encoding="utf-8")
    keep(read_answers(folder), folder / "kept")
    return folder / "kept" / "posts.labels"


def test_labels_are_kept_without_their_posts_and_joined_to_them_again(folder):
    file = answered(folder, ANSWERS)
    assert not re.search("(?i)acme|rival|crash|сбер", file.read_text(encoding="utf-8"))
    found = {example.text: example for example in joined_to_posts(file, folder)}
    ironic, advert, nameless = (found[text] for text in TEXTS)
    assert ironic.targets == (("@Acme", "negative"), ("Rival  Air", "positive"))
    assert ironic.tags == {"sarcasm": ("sarcastic",), "promotion": ()}
    assert (advert.label, advert.targets) == ("neutral", (("Сбербанка", "neutral"),))
    assert advert.tags["promotion"] == ("promotion",)
    assert (ironic.unnamed, nameless.unnamed) == ("neutral", "negative")


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        (ANSWERS.replace("3 n\n", ""), "no answer for post 3"),
        (ANSWERS.replace("3 n", "3 bad"), "'bad' is not an answer"),
        (ANSWERS.replace("3 n", "3 n|Acme n"), "'Acme' is not in"),
        (ANSWERS + "0 n", "there is no post 0"),
    ],
)
def test_a_wrong_answer_is_named(folder, answers, cause):
    with pytest.raises(TrainingError, match=cause):
        answered(folder, answers)


def test_another_copy_of_the_posts_is_refused(folder):
    file = answered(folder, ANSWERS)
    (folder / "posts.jsonl.gz").write_bytes(gzip.compress(b'{"text": "It keeps crashing"}'))
    with pytest.raises(TrainingError, match="lacks 2 of the posts"):
        joined_to_posts(file, folder)


@pytest.mark.parametrize(
    ("readings", "kept"),
    [
        (["ns|0-4 n|9-12 p", "n|0-8 n|9-12 o"], "n|0-4 n"),
        (["n|0-4 n", "oa|0-4 o", "oa|0-4 n"], "oa|0-4 n"),
        (["n", "p"], "None"),
    ],
)
def test_only_what_most_readings_say_is_kept(readings, kept):
    assert str(agreed([Answer.parse(reading) for reading in readings])) == kept


def test_a_post_is_doubtful_where_the_model_contradicts_its_writer():
    glad = {"label": "positive", "probabilities": {"negative": 0.1, "positive": 0.9}}
    assert doubt({"stars": 1}, glad) > doubt({"stars": 5}, glad) > doubt({"stars": 3}, glad)


def test_no_post_is_in_two_splits():
    dev, test, train = (
        {key for file in LABELS.glob(f"{folders}/*.labels") for key in read_labels(file)[1]}
        for folders in ("dev", "test", "round-*")
    )
    assert len(test) >= 3000
    assert len(dev | test | train) == len(dev) + len(test) + len(train) >= 60_000


@pytest.mark.slow
def test_no_training_post_names_a_held_out_brand(public_data):
    held_out = any_of(LABELS / "held-out.txt")
    files = LABELS.glob("round-*/*.labels")
    posts = [example for file in files for example in joined_to_posts(file, public_data)]
    assert len(posts) > 50_000
    assert [post.place for post in posts if held_out.search(post.text)] == []
