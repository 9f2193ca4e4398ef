"""Models in which words lead, and the words in labelled pictures."""

import random
import shutil
from contextlib import closing

import pytest
import torch
import yaml
from transformers import SiglipConfig, SiglipImageProcessor, SiglipModel

from benchmarks import drawn
from moodstream.models.post.spec import PostSpec
from moodstream.models.store.folder import read_spec
from moodstream.stream.host.post_engine import PostEngine
from moodstream.stream.settings import ScoringSettings
from moodstream.train import whole_run
from moodstream.train.config import TrainingError
from moodstream.train.config_files import load_config
from moodstream.train.examples import Example
from moodstream.train.feature_cache import FeatureCache
from moodstream.train.post.derived import shortened
from moodstream.train.post.image_text import with_image_text
from moodstream.train.processes import Process
from tests.engines import job, labels_of, shares_of
from tests.pictures import SUNSHINE, encode
from tests.toy_models import WORDS

pytestmark = pytest.mark.slow

SAYS = {"good": "positive", "bad": "negative", "h": "neutral"}
SCENES = {"negative": ["bad", "bad a"], "neutral": ["b"], "positive": ["good"]}


@pytest.fixture
def gated(backbones, tmp_path):
    """Overrides that give a model a tiny SigLIP, and a gate that its fusion can overrule."""
    torch.manual_seed(0)
    folder = tmp_path / "siglip"
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = SiglipConfig(
        text_config=sizes | {"vocab_size": len(WORDS), "intermediate_size": 16},
        vision_config=sizes | {"image_size": 16, "patch_size": 8, "intermediate_size": 16},
    )
    SiglipModel(config).save_pretrained(folder)
    SiglipImageProcessor().save_pretrained(folder)
    shutil.copy(f"{backbones['text']['name']}/tokenizer.json", folder)
    (tmp_path / "scenes.yaml").write_text(yaml.safe_dump(SCENES))
    return [
        f"model.image={{name: {folder}, summary: true}}",
        "model.gate={reach: 4}",
        "model.fusion.text_alone=true",
        f"scenes={tmp_path}/scenes.yaml",
    ]


@pytest.fixture
def train(config_file, tmp_path, monkeypatch):
    monkeypatch.setattr("moodstream.train.post.training.plot_predictions", lambda *_: None)
    monkeypatch.setattr("moodstream.train.report.RESAMPLES", 2)

    def run(name, *overrides):
        plain = ["augment=null", "losses.dbcl=0", "stages.tuned.epochs=0", "image_text=false"]
        whole_run.train(load_config(config_file, [*plain, f"output={tmp_path}/{name}", *overrides]))
        return tmp_path / name

    return run


def said(meanings, **more):
    rng = random.Random(0)
    for word in [*meanings] * 30:
        text = " ".join([word, *rng.choices("abcde", k=4)])
        yield {"text": text, "label": meanings[word]} | more


def test_pictures_leave_the_words_alone_and_later_tuning_of_words_reaches_pictured_posts(
    train, gated, write_posts, tmp_path, caplog
):
    def served(folder, precision="fp32"):
        return PostEngine(ScoringSettings(post_model=str(folder), precision=precision))

    red = (tmp_path / "red.png").read_bytes()
    write_posts(said(SAYS))
    words = train("words", "model.image=null")
    write_posts(said(SAYS, images=[{"path": "red.png"}]))
    both = train("both", *gated, f"init={words}", "pictures_only=true", "stages.frozen.epochs=1")
    engine, plain = served(both), job("good a b c d")
    assert read_spec(both, PostSpec).architecture.gate.scenes.model_dump() == SCENES
    assert shares_of(engine, plain) == shares_of(served(words), plain)
    pictured = [job("good a b c d", red), job("bad a b c d", red), job(None, red)]
    assert labels_of(engine, *pictured[:2]) == ["positive", "negative"]
    exported = shares_of(served(both, "auto"), *pictured)
    assert exported == [pytest.approx(found, abs=0.01) for found in shares_of(engine, *pictured)]
    assert "Running in PyTorch" not in caplog.text

    write_posts(said(SAYS | {"good": "negative", "bad": "positive"}))
    tuned = train("tuned", "model=null", f"init={both}", "patience=9", "stages.frozen.epochs=9")
    assert labels_of(served(tuned), *pictured[:2]) == ["negative", "positive"]


def test_a_gate_that_cannot_work_says_why(train, gated, write_posts):
    with pytest.raises(TrainingError, match="`gate` needs the labels"):
        train("classes", *gated)
    write_posts(said(SAYS))
    with pytest.raises(TrainingError, match="a gate needs SigLIP"):
        train("backbone", *gated[1:], "model.image.summary=true")


def test_the_words_in_a_labelled_picture_join_its_text(tmp_path):
    complaint = "They lost my bag for the third time this year"
    shot = encode(drawn.screenshot(complaint, "light", random.Random(1)))
    examples = [Example("", "negative", "look", images) for images in [(shot,), (SUNSHINE,), ()]]
    with closing(FeatureCache(tmp_path / "cache")) as cache:
        read = with_image_text(examples, cache, Process(torch.device("cpu")))
    assert [example.text for example in read] == [f"look\n{complaint}", "look", "look"]


def test_shortened_captions_are_openings_of_their_texts():
    posts = [Example("here", "neutral", "one two three four five six")] * 200
    texts = [post.text for post in shortened(posts, 0.5, random.Random(0))]
    assert {len(text.split()) for text in texts} == {0, 1, 2, 3, 4, 6}
    assert all(posts[0].text.startswith(text) for text in texts)
    assert 80 < texts.count(posts[0].text) < 120
