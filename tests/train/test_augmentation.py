import io

import pytest
import torch
from PIL import Image

from moodstream.train import augmentation
from moodstream.train.augmentation import back_translate, rand_augment
from moodstream.train.config_files import load_config
from moodstream.train.feature_cache import FeatureCache
from moodstream.train.post.config import Augmentation
from moodstream.train.processes import Process
from tests.pictures import SUNSHINE


def test_rand_augment_depends_on_its_seed_alone():
    frames, state = [Image.open(io.BytesIO(SUNSHINE)).convert("RGB")], torch.get_rng_state()
    first, again, other = (rand_augment(frames, Augmentation(), seed) for seed in (1, 1, 2))
    assert first == again != other
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.slow
def test_a_back_translation_is_made_once(tmp_path, monkeypatch):
    small = [
        f"augment.back_translation.{way}.model=google/flan-t5-small" for way in ("there", "back")
    ]
    settings = load_config("paper/hfm+with/back-translation", small).augment.back_translation
    arguments = (settings, FeatureCache(tmp_path / "cache"), Process(torch.device("cpu")))
    texts = ["The weather is very good today.", "My house is small."]
    weather, house = back_translate(texts, *arguments)
    assert "good" in weather
    assert "house" in house
    monkeypatch.setattr(augmentation, "AutoModelForSeq2SeqLM", None)
    assert back_translate(texts[::-1], *arguments) == [house, weather]
