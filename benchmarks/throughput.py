"""Posts a second through Kafka, beside `transformers.pipeline` on the same text backbone."""

import asyncio
import json
import time
from pathlib import Path
from typing import Annotated

import typer
from transformers import pipeline

from benchmarks.deployment import round_trip, running_worker
from models.device import choose_device
from models.folder import find_model, read_spec
from models.spec import ModelSpec
from stream.settings import KafkaSettings

BATCH_SIZES = (1, 8, 32, 64)
PIPELINE_POSTS = 512


def pipeline_rate(backbone: str, texts: list[str]) -> tuple[float, int]:
    """Its best rate, and the batch size that gave it."""
    classify = pipeline("text-classification", backbone, device=choose_device("auto"))
    classify(texts[:32], batch_size=8)
    rates = []
    for size in BATCH_SIZES:
        started = time.perf_counter()
        classify(texts, batch_size=size, truncation=True)
        rates.append((len(texts) / (time.perf_counter() - started), size))
    return max(rates)


async def kafka_rate(settings: KafkaSettings, texts: list[str]) -> float:
    """From the first send until a reader of the output topic has every result."""
    started = time.perf_counter()
    await round_trip(settings, [{"id": str(at), "text": text} for at, text in enumerate(texts)])
    return len(texts) / (time.perf_counter() - started)


def main(
    posts: Annotated[Path, typer.Option(help="JSON Lines with `text`.")] = Path(
        "../shared/data/tweets/train.jsonl"
    ),
    count: Annotated[int, typer.Option(min=1)] = 5000,
) -> None:
    distinct = dict.fromkeys(json.loads(line)["text"] for line in posts.read_bytes().splitlines())
    texts = list(distinct)[:count]
    backbone = read_spec(find_model("shipped", "post"), ModelSpec).architecture.text
    assert backbone is not None
    with running_worker() as (settings, _):
        cold, warm = (asyncio.run(kafka_rate(settings, texts)) for _ in range(2))
    baseline, size = pipeline_rate(backbone.name, texts[:PIPELINE_POSTS])

    print(f"{len(texts):,} distinct posts, {backbone.name}, {choose_device('auto')}\n")
    print("| Path | Posts/s | Against the pipeline |\n| --- | --- | --- |")
    for name, rate in {
        f"`transformers.pipeline`, best batch size ({size})": baseline,
        "Through Kafka, cache cold": cold,
        "Through Kafka, every post cached": warm,
    }.items():
        print(f"| {name} | {rate:,.0f} | {rate / baseline:.1f}x |")


if __name__ == "__main__":
    typer.run(main)
