import pytest

from moodstream.train.config import TrainingError
from moodstream.train.config_files import load_config
from moodstream.train.post.datasets import load_data, read_labelled
from moodstream.train.post.mvsa import join_labels

LABELS = ["negative", "neutral", "positive"]
CLEAN = [{"text": f"{label} {n}", "label": label} for label in LABELS for n in range(20)]


def load(file, *overrides):
    return load_data(load_config("finetune", [f"data.mine.train={file}", *overrides]), LABELS)[0]


def test_every_fault_is_named_with_its_line(write_posts):
    faulty = [
        {"text": "a", "label": "postive"},
        {"text": "a", "label": "neutral", "images": [{"path": "gone.jpg"}]},
        {"text": "a"},
        "{oops",
    ]
    with pytest.raises(TrainingError) as caught:
        load(write_posts(faulty + CLEAN))
    for fault in (
        ":1: unknown label 'postive'",
        ":2: the image 'gone.jpg'",
        ":3: the post has no `label`",
        ":4: the record",
    ):
        assert fault in str(caught.value)


def test_an_empty_class_is_named(write_posts):
    with pytest.raises(TrainingError, match=r"'neutral'.*labels=\[negative,positive\]"):
        load(write_posts(post for post in CLEAN if post["label"] != "neutral"))


def test_dev_has_every_class_shares_no_post_with_train_and_ignores_the_seed(write_posts):
    file = write_posts(CLEAN * 2)
    splits = load(file)["mine"]
    assert {example.label for example in splits["dev"]} == set(LABELS)
    assert not {e.text for e in splits["dev"]} & {e.text for e in splits["train"]}
    assert load(file, "seed=5")["mine"] == splits


def test_the_test_split_is_read_only_when_asked_for(write_posts):
    file = write_posts(CLEAN)
    assert "test" not in load(file, "data.mine.test=missing.jsonl")["mine"]
    assert len(load(file, f"data.mine.test={file}", "score_test=true")["mine"]["test"]) == len(
        CLEAN
    )


def test_borrowed_pictures_are_neutral_and_stay_within_their_split(write_posts, tmp_path):
    for number in range(len(CLEAN)):
        (tmp_path / str(number)).touch()
    file = write_posts(post | {"images": [{"path": str(n)}]} for n, post in enumerate(CLEAN))
    data = load(file, f"data.mixed={{train: {file}, derive: with_pictures, pictures: mine}}")
    for split, examples in data["mixed"].items():
        neutral = {e.images for e in data["mine"][split] if e.label == "neutral"}
        assert {example.images for example in examples} <= neutral


@pytest.mark.parametrize(
    ("votes", "label"),
    [
        ("neutral,neutral", "neutral"),
        ("neutral,positive", "positive"),
        ("negative,neutral", "negative"),
        ("positive,negative", None),
        ("positive,neutral positive,neutral negative,negative", "positive"),
        ("positive,neutral neutral,neutral negative,neutral", None),
    ],
)
def test_mvsa_joins_text_and_image_labels(votes, label):
    assert join_labels([tuple(vote.split(",")) for vote in votes.split()]) == label


def test_mvsa_is_read_as_published(tmp_path):
    (tmp_path / "data").mkdir()
    pairs = ["positive,neutral", "neutral,neutral", "negative,negative", "positive,negative"] * 20
    lines = ["ID\ttext,image", *(f"{n}\t{pair}" for n, pair in enumerate(pairs)), ""]
    (tmp_path / "labelResultAll.txt").write_bytes("\r\n".join(lines).encode())
    for number in range(len(pairs)):
        (tmp_path / "data" / f"{number}.txt").write_bytes(b"post %d \xa1\xaf\r\n" % number)
        (tmp_path / "data" / f"{number}.jpg").touch()
    config = load_config(
        "paper/mvsa-single+with/mvsa-folder", [f"data.main.mvsa={tmp_path}", "score_test=true"]
    )
    data, labels = load_data(config, None)
    assert labels == LABELS
    assert {split: len(found) for split, found in data["main"].items()} == {
        "train": 48,
        "dev": 6,
        "test": 6,
    }

    (tmp_path / "data" / "4.jpg").unlink()
    with pytest.raises(TrainingError, match=r"4\.jpg is missing"):
        load_data(config, None)


def test_a_spreadsheet_with_chosen_columns_is_labelled_posts(tmp_path):
    file, faults = tmp_path / "posts.csv", []
    file.write_text("Export\nSays;Mood\nLovely, really;good\nNo label;\n", encoding="utf-8-sig")
    (example,) = read_labelled(file, faults, {"text": "says", "label": "mood"})
    assert (example.text, example.label) == ("Lovely, really", "good")
    assert faults == [f"{file}:4: the post has no `label`"]
    with pytest.raises(TrainingError, match=r"data\.NAME\.columns\.text="):
        read_labelled(file, faults)


def test_a_file_in_another_encoding_names_the_setting_that_reads_it(tmp_path):
    file = tmp_path / "mine.csv"
    rows = (f"café {n},{LABELS[n % 3]}\n" for n in range(20))
    file.write_bytes(f"text,label\n{''.join(rows)}".encode("cp1252"))
    with pytest.raises(TrainingError, match=r"data\.NAME\.encoding="):
        load(file)
    assert load(file, "data.mine.encoding=windows-1252")["mine"]["dev"][0].text.startswith("café")


def test_a_few_labels_among_verdicts_on_names_need_not_cover_every_class(write_posts):
    named = [
        {"text": f"Acme {p['text']}", "targets": [{"term": "Acme", "label": p["label"]}]}
        for p in CLEAN
    ]
    assert "neutral" in {e.label for e in load(write_posts([*named, CLEAN[25]]))["mine"]["train"]}
