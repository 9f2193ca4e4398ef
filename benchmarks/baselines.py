"""What moodstream's speed is compared with, in posts a second."""

import base64
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from transformers import pipeline

from benchmarks.deployment import Posts
from moodstream.models.images.decoding import decode_image
from moodstream.models.post.model import PostModel
from moodstream.models.runtime.device import choose_device
from moodstream.models.store.folder import find_model
from moodstream.stream.host.post_engine import PostEngine
from moodstream.stream.host.protocol import Job, Request
from moodstream.stream.settings import ScoringSettings


def _best_rate(run: Callable[[Any, int], object], items: Sequence[Any], *sizes: int) -> float:
    run(items[:8], 8)
    rates = []
    for size in sizes:
        started = time.perf_counter()
        run(items, size)
        rates.append(len(items) / (time.perf_counter() - started))
    return max(rates)


def pipeline_rate(backbone: str, posts: Posts) -> float:
    classify = pipeline("text-classification", backbone, device=choose_device("auto"))
    texts = [post["text"] for post in posts]
    return _best_rate(
        lambda t, size: classify(t, batch_size=size, truncation=True), texts, 1, 8, 32, 64
    )


def eager_rate(posts: Posts) -> float:
    """The shipped model in fp32, with PyTorch's own threads, on posts with one inline image."""
    device = choose_device("auto")
    model = PostModel.load(find_model("shipped", "post"), torch.float32).for_serving().to(device)
    assert model.text and model.image
    reader, side = model.text.reader, model.image.spec.size

    def run(chosen: Posts, size: int) -> None:
        for batch in (chosen[at : at + size] for at in range(0, len(chosen), size)):
            files = (base64.b64decode(post["images"][0]["data"]) for post in batch)
            pixels = np.array([decode_image(data, side)[0] for data in files])
            windows = [
                torch.tensor(found[0]) for found in reader.windows([p["text"] for p in batch])
            ]
            ids = torch.nn.utils.rnn.pad_sequence(windows, True, -1).to(device)
            picture = model.see(torch.from_numpy(pixels).to(device))["regions"]
            model(ids.clamp(min=0), ids >= 0, picture)["sentiment"].cpu()

    return _best_rate(run, posts, 1, 8, 32)


def engine_rate(posts: Posts) -> float:
    """The worker's own engine with nothing around it."""
    settings = ScoringSettings()
    engine = PostEngine(settings)

    def run(jobs: list[Job], _: int) -> None:
        size = settings.batch_size
        batches = (Request(jobs[at : at + size], alone=False) for at in range(0, len(jobs), size))
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(engine.answer, batches))

    return _best_rate(run, [Job(post["text"]) for post in posts], settings.batch_size)
