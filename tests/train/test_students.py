"""Fewer layers, a teacher, and tuning of low rank."""

import json
import random
import shutil

import pytest
import torch
from safetensors.torch import load_file
from transformers import BertConfig, BertModel

import moodstream
from moodstream.models.backbones.pretrained import TextBackbone, feed_forward_layers
from moodstream.models.post.model import PostModel
from moodstream.models.spec import TextSpec
from moodstream.models.store.errors import ModelError
from moodstream.train.config import TrainingError
from moodstream.train.post.config import Losses
from moodstream.train.post.losses import Objective
from moodstream.train.post.narrowing import prune

FEELING = {"good": "positive", "bad": "negative"}
ALMOST_STILL = "stages.tuned={epochs: 1, lr: 1.0e-9, text_lr: 1.0e-9}"
SCHEDULE = "stages.tuned={epochs: 3, lr: 0.01, text_lr: 0.003, text_dropout: 0}"


@pytest.fixture
def deep(backbones, tmp_path):
    """A backbone of three layers, wide enough for its changes to be factored."""
    folder = shutil.copytree(backbones["text"]["name"], tmp_path / "deep")
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 3}
    torch.manual_seed(0)
    BertModel(BertConfig.from_pretrained(folder, **sizes)).save_pretrained(folder)
    return folder


def opinions(count):
    rng = random.Random(0)
    for word in rng.choices(list(FEELING), k=count):
        yield {"text": " ".join([word, *rng.choices("abcdefgh", k=4)]), "label": FEELING[word]}


def labels(folder):
    with moodstream.load(post_model=folder, precision="fp32") as analyzer:
        return [result.label for result in analyzer.score(["good a b c d", "bad a b c d"])]


def test_intensity_teaches_the_representation_only_where_a_post_has_one():
    objective, representation = Objective(Losses(intensity=2), 4), torch.ones(4, requires_grad=True)
    said = objective.strength(representation).item()
    loss = objective.intensity_loss(representation, said + 1.5)
    loss.backward()
    assert loss.item() == pytest.approx(3)
    assert representation.grad.any()
    assert objective.intensity_loss(representation, None) == 0
    assert Objective(Losses(), 4).intensity_loss(representation, 3) == 0


def test_layers_that_the_backbone_lacks_are_named(deep):
    with pytest.raises(ModelError, match="has layers 0 to 2"):
        TextBackbone(TextSpec(name=str(deep), layers=[0, 3]))


@pytest.mark.slow
def test_a_student_keeps_its_layers_and_learns_from_unlabelled_posts(
    train_on_text, write_posts, deep, tmp_path
):
    write_posts(opinions(200))
    text = f"model.text.name={deep}"
    teacher = train_on_text("teacher", text, SCHEDULE)

    still = "stages.tuned={epochs: 1, lr: 1.0e-9, text_lr: 0}"
    cut = train_on_text("cut", text, "model.text.layers=[0,2]", f"init={teacher}", still)
    whole, part = (
        PostModel.load(f, torch.float32).text.encoder.encoder.layer for f in (teacher, cut)
    )
    assert len(part) == 2
    torch.testing.assert_close(part[1].state_dict(), whole[2].state_dict(), atol=1e-3, rtol=0)

    pool = tmp_path / "pool.jsonl"
    pool.write_text("".join(json.dumps({"text": p["text"]}) + "\n" for p in opinions(300)))
    # Its own labels say nothing of the words, so all that it knows of them is the teacher's.
    write_posts({"text": "a", "label": label} for label in [*FEELING.values()] * 4)
    dev = tmp_path / "dev.jsonl"
    dev.write_text("".join(json.dumps(post) + "\n" for post in opinions(20)))
    data = f"data.pool={{train: {pool}, unlabelled: true}}", f"data.main.dev={dev}"
    fresh = text, "model.text.layers=[1]", SCHEDULE
    assert labels(train_on_text("student", *fresh, *data, f"teacher={teacher}")) == [
        *FEELING.values()
    ]
    served = train_on_text("served", *fresh, *data, f"teacher={teacher}", "losses.states=0")
    assert labels(served) == [*FEELING.values()]
    with pytest.raises(TrainingError, match="needs a `teacher`"):
        train_on_text("alone", *fresh, *data)


@pytest.mark.slow
def test_tuning_of_low_rank_gives_a_smaller_folder_that_can_be_tuned_again(
    train_on_text, write_posts, deep
):
    def ranks(folder):
        stored = load_file(folder / "weights.safetensors")
        assert not [
            n for n, value in stored.items() if n.endswith("weight.change") and value.dim() == 2
        ]
        return {len(value) for name, value in stored.items() if name.endswith(".left.change")}

    write_posts(opinions(200))
    first = train_on_text("first", f"model.text.name={deep}", SCHEDULE, "rank=2")
    assert (max(ranks(first)), labels(first)) == (2, [*FEELING.values()])
    opposite = dict(zip(FEELING.values(), reversed(FEELING.values()), strict=True))
    write_posts(post | {"label": opposite[post["label"]]} for post in opinions(200))
    second = train_on_text("second", f"model.text.name={deep}", f"init={first}", SCHEDULE, "rank=2")
    assert (max(ranks(second)), labels(second)) == (4, [*opposite.values()])

    still = f"model.text.name={deep}", f"init={second}", "within_rank=true", ALMOST_STILL
    assert max(ranks(train_on_text("cut", *still, "rank=3"))) == 3
    whole = train_on_text("whole", *still, "rank=4")
    assert max(ranks(whole)) == 4
    before, after = (PostModel.load(f, torch.float32).text.state_dict() for f in (second, whole))
    torch.testing.assert_close(after, before, atol=0.01, rtol=0)


def test_pruning_drops_the_inputs_that_others_stand_in_for():
    torch.manual_seed(0)
    free = torch.randn(2000, 6)
    inputs = torch.cat([free, free @ torch.randn(6, 4) / 3], dim=1)
    weight = torch.randn(5, 10)
    kept, refitted = prune(weight, inputs.T.cov(), 6)
    expected = inputs @ weight.T
    assert kept.sum() == 6
    assert (inputs[:, kept] @ refitted.T - expected).var() < 0.01 * expected.var()


@pytest.mark.slow
def test_a_narrower_student_begins_with_its_parent_s_answers(train_on_text, write_posts, deep):
    write_posts(opinions(200))
    text = f"model.text.name={deep}"
    wide = train_on_text("wide", text, SCHEDULE)
    asked = text, "model.text.feed_forward=12", ALMOST_STILL
    narrow = train_on_text("narrow", *asked, f"init={wide}")
    layers = feed_forward_layers(PostModel.load(narrow, torch.float32).text.encoder)
    assert {(up.weight.shape[0], down.weight.shape[1]) for up, down in layers} == {(12, 12)}
    assert labels(narrow) == labels(wide) == [*FEELING.values()]
    with pytest.raises(TrainingError, match="at most that of `init`: 12"):
        train_on_text("wider", text, "model.text.feed_forward=16", f"init={narrow}")
    with pytest.raises(TrainingError, match="`change_bits` must be 8"):
        train_on_text("coarse", f"init={narrow}", "model=null", "change_bits=4")
    with pytest.raises(ModelError, match="of 9999 neurons or more"):
        TextBackbone(TextSpec(name=str(deep), feed_forward=9999))
