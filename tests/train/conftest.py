"""A task that needs both the words and the picture."""

import json
import random

import pytest
import yaml
from PIL import Image

from moodstream.train import whole_run
from moodstream.train.config_files import load_config


@pytest.fixture(autouse=True)
def toy_setting(own_builds):
    pass


@pytest.fixture
def posts(tmp_path):
    rng, made = random.Random(0), []
    for colour in ("red", "blue"):
        Image.new("RGB", (20, 20), colour).save(tmp_path / f"{colour}.png")
    for _ in range(120):
        word, colour = rng.choice(["good", "bad"]), rng.choice(["red", "blue"])
        text = " ".join([word, *rng.choices("abcdefgh", k=rng.randint(2, 6))])
        made.append(
            {
                "text": text,
                "back_translation": word,
                "images": [{"path": f"{colour}.png"}],
                "label": f"{word} {colour}",
            }
        )
    (tmp_path / "posts.jsonl").write_text("".join(json.dumps(post) + "\n" for post in made))
    return made


@pytest.fixture
def config_file(tmp_path, backbones, posts):
    config = {
        "output": str(tmp_path / "run"),
        "cache": str(tmp_path / "cache.sqlite"),
        "data": {"main": {"train": str(tmp_path / "posts.jsonl"), "dev_share": 0.2}},
        "model": backbones | {"fusion": {"width": 16, "heads": 2, "layers": 1, "image_layers": 1}},
        "losses": {"supcon": 0.2, "lbcl": 0.2, "dbcl": 0.2},
        "augment": {"magnitude": 3},
        "stages": {
            "frozen": {"epochs": 6, "lr": 0.01},
            "tuned": {"epochs": 2, "lr": 0.003, "text_lr": 0.003},
        },
        "batch_size": 8,
        "device": "cpu",
        "precision": "fp32",
    }
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return str(tmp_path / "config.yaml")


@pytest.fixture
def train_on_text(config_file, tmp_path, monkeypatch):
    monkeypatch.setattr("moodstream.train.post.training.plot_predictions", lambda *_: None)
    monkeypatch.setattr("moodstream.train.report.RESAMPLES", 2)

    def run(name, *overrides):
        plain = ["augment=null", "losses.dbcl=0", "model.image=null", "stages.frozen.epochs=0"]
        whole_run.train(load_config(config_file, [*plain, f"output={tmp_path}/{name}", *overrides]))
        return tmp_path / name

    return run
