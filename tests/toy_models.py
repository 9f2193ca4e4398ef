"""Fixtures: real architectures at a tiny size."""

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import BertConfig, BertModel, ConvNextImageProcessor, ResNetConfig, ResNetModel

from moodstream.models.post.model import PostModel
from moodstream.models.post.spec import PostSpec
from moodstream.models.runtime import builds, post_export
from moodstream.models.store.saving import round_as_stored, save_model

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "good", "bad", *"abcdefgh"]
FUSION = {"width": 16, "heads": 2, "layers": 1, "image_layers": 1}


@pytest.fixture(scope="session")
def one_thread():
    # Tiny products gain nothing from more.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def own_builds(tmp_path, monkeypatch, one_thread):
    """Builds of toy models stay out of the user's cache, and skip the start of a process."""
    monkeypatch.setattr(builds, "user_cache_path", lambda _: tmp_path / "builds")
    monkeypatch.setattr(
        builds, "_export", lambda _, to, sources, __: post_export.export(to, *sources)
    )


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
def new_model(backbones, tmp_path, own_builds):
    """Saves an untrained model."""

    def save(*modalities, **more):
        parts = {name: backbones[name] for name in modalities}
        spec = PostSpec(labels=["a", "b"], architecture=parts | {"fusion": FUSION} | more)
        model = PostModel(spec, torch.float32)
        save_model(tmp_path, spec, round_as_stored(model.own_tensors(), model.text, 8))
        return tmp_path

    return save
