"""The worker's path without Kafka: parsing, terms, batches, a model process, and results.

Unlike the rest of `benchmarks.gpu` it needs moodstream's own libraries, but still no network.
"""

import base64
import random
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import SiglipImageProcessor

import moodstream
from benchmarks import drawn
from benchmarks.untrained import shipped_spec, untrained_backbones
from moodstream.models.post.model import PostModel
from moodstream.models.post.spec import PostSpec
from moodstream.models.runtime import probes
from moodstream.models.store.saving import round_as_stored, save_model

WORDS = sorted({word for text in probes.TEXTS for word in text.split() if word.isalpha()})
TERMS = ",".join(word for word in WORDS if len(word) > 8)


def save_untrained(folder: Path, toy: bool) -> None:
    spec, (text, tower) = shipped_spec(toy), untrained_backbones(toy)
    for name, backbone in {"text": text, "image": tower}.items():
        backbone.save_pretrained(folder / name)
        spec["architecture"][name] |= {"name": str(folder / name), "revision": None}
    SiglipImageProcessor().save_pretrained(folder / "image")
    ids = {word: at for at, word in enumerate(["?", "<", ">", *WORDS])}
    tokenizer = Tokenizer(models.WordLevel(ids, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing((">", 2), ("<", 1))
    tokenizer.save(str(folder / "text" / "tokenizer.json"))
    model = PostModel(PostSpec.model_validate(spec), torch.float32)
    save_model(folder, model.spec, round_as_stored(model.own_tensors(), model.text, 8))


def new_posts(count: int, pictured: bool, rng: random.Random) -> list[dict[str, Any]]:
    """As long as real tweets, and all different, so that nothing is remembered."""

    def text() -> str:
        return " ".join(rng.choices(WORDS, k=max(round(rng.gauss(26, 8)), 2)))

    def screenshot() -> dict[str, str]:
        image = drawn.as_jpeg(drawn.screenshot(text(), "light", rng))
        return {"data": base64.b64encode(image).decode()}

    return [
        {"text": text()} | ({"images": [screenshot()]} if pictured else {}) for _ in range(count)
    ]


@contextmanager
def scoring(device: str, toy: bool) -> Iterator[Callable[[list[dict[str, Any]]], None]]:
    with tempfile.TemporaryDirectory() as folder:
        save_untrained(Path(folder), toy)
        precision = "fp32" if toy else "auto"  # a toy's build would stay in the user's cache
        settings = {"device": device, "precision": precision, "terms": TERMS}
        with moodstream.load(post_model=folder, **settings) as analyzer:
            yield partial(score_whole, analyzer)


def score_whole(analyzer: moodstream.Analyzer, posts: list[dict[str, Any]]) -> None:
    for output in analyzer.score(posts):
        if isinstance(output, moodstream.Failure) or output.warnings:
            raise RuntimeError(f"a post was not scored whole: {output}")
