"""Real architectures at a tiny size, and a task that needs both the words and the picture."""

import json
import random

import pytest
import torch
import yaml
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import BertConfig, BertModel, ConvNextImageProcessor, ResNetConfig, ResNetModel

from moodstream.models.runtime import onnx_builds, onnx_export

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "good", "bad", *"abcdefgh"]


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    # Tiny products gain nothing from more.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(autouse=True)
def own_builds(tmp_path, monkeypatch):
    """Builds of toy models stay out of the user's cache, and skip the start of a process."""
    monkeypatch.setattr(onnx_builds, "user_cache_path", lambda _: tmp_path / "builds")
    monkeypatch.setattr(onnx_builds, "_export", lambda model, to, _: onnx_export.main(model, to))


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backbones")
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 16,
    }
    BertModel(BertConfig(vocab_size=len(WORDS), **sizes)).save_pretrained(folder / "text")
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.save(str(folder / "text" / "tokenizer.json"))
    ResNetModel(ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])).save_pretrained(
        folder / "image"
    )
    ConvNextImageProcessor().save_pretrained(folder / "image")
    return {
        "text": {"name": str(folder / "text"), "window": 12},
        "image": {"name": str(folder / "image"), "size": 16, "grid": 2},
    }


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
