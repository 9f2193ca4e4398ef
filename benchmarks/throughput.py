"""Rates, latency and memory through Kafka, beside baselines from the same run."""

import asyncio
import base64
import gc
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from timeit import repeat

import numpy as np
import typer

from benchmarks.baselines import eager_rate, engine_rate, pipeline_rate
from benchmarks.deployment import Posts, moodstream, read_posts, round_trip, running_worker
from benchmarks.peers import peer_rates
from moodstream.models.post.spec import PostSpec
from moodstream.models.store.folder import find_model, read_spec
from moodstream.stream.kafka.clients import create_topics
from moodstream.stream.settings import KafkaSettings

TEXT_POSTS = 6000
IMAGE_POSTS = 400
WARMING_IMAGE_POSTS = 16
CACHE_ROUNDS = 5
LATENCY_SECONDS = 20
TERMS = "amazon,apple,google,iphone,microsoft,netflix,nike,obama,starbucks,united"
LAST_ID = "last-of-the-run"


def numbered(posts: Posts) -> Posts:
    return [post | {"id": str(at)} for at, post in enumerate(posts)]


def kafka_rate(settings: KafkaSettings, posts: Posts, cached: bool | None = None) -> float:
    """From the first send until a reader of the output topic has every result."""
    started = time.perf_counter()
    outputs = asyncio.run(round_trip(settings, numbered(posts)))
    rate = len(posts) / (time.perf_counter() - started)
    if cached is not None and any(output["cached"] != cached for output in outputs):
        raise RuntimeError(f"some results do not have `cached` {cached}")
    return rate


def idle_rate(brokers: str, posts: Posts, *, forwards: bool) -> float:
    name = f"idle-{forwards}"
    settings = KafkaSettings(
        brokers=brokers, posts_topic=name, sentiment_topic=f"{name}-out", partitions=1
    )
    asyncio.run(create_topics(settings, settings.topics))
    last: Posts = [{"id": LAST_ID}]
    command = [sys.executable, str(Path(__file__).with_name("idle_agent.py")), brokers, name]
    command += [settings.sentiment_topic, "" if forwards else LAST_ID]
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(command, cwd=folder) as agent:
        try:
            asyncio.run(round_trip(settings, last))
            started = time.perf_counter()
            awaited = None if forwards else last
            asyncio.run(round_trip(settings, numbered(posts) + last, awaited=awaited))
            return len(posts) / (time.perf_counter() - started)
        finally:
            agent.kill()


def start_seconds() -> float:
    """The median for `score --text`, with the model built and its files in memory."""
    return float(np.median(repeat(lambda: moodstream("score", "--text", "Hello"), number=1)))


def pictured_posts(file: Path) -> Posts:
    posts = {}
    for post in read_posts(file):
        data = base64.b64encode(Path(post["images"][0]["path"]).read_bytes()).decode()
        posts[data] = {"text": post["text"], "images": [{"data": data}]}
    return list(posts.values())[: WARMING_IMAGE_POSTS + IMAGE_POSTS]


def main(data_dir: Path = Path("../shared/data")) -> None:
    if not find_spec("nncf"):
        raise typer.BadParameter("the peers are not installed: `make benchmark` adds them")
    distinct = dict.fromkeys(post["text"] for post in read_posts(data_dir / "tweets/train.jsonl"))
    texts: Posts = [{"text": text} for text in distinct]
    posts, unseen = texts[:TEXT_POSTS], texts[TEXT_POSTS:]
    pictured = pictured_posts(data_dir / "mvsa-single" / "train.jsonl")
    backbone = read_spec(find_model("shipped", "post"), PostSpec).architecture.text
    assert backbone is not None
    gc.freeze()  # or a pause in this process, which holds torch, would count as latency
    with running_worker(terms=TERMS) as (settings, worker):
        kafka_rate(settings, unseen[-2000:])  # the broker's JIT compiler is still busy
        cold = kafka_rate(settings, posts, cached=False)
        hits = kafka_rate(settings, posts * CACHE_ROUNDS, cached=True)
        kafka_rate(settings, pictured[IMAGE_POSTS:])  # the OCR models load with the first
        images = kafka_rate(settings, pictured[:IMAGE_POSTS], cached=False)
        paced = numbered(unseen[: int(cold / 2 * LATENCY_SECONDS)])
        latencies = [r["seconds"] for r in asyncio.run(round_trip(settings, paced, 2 / cold))]
        worker.stop()
        forwarding, reading = (
            idle_rate(settings.brokers, posts * CACHE_ROUNDS, forwards=f) for f in (True, False)
        )
    rows = [
        (
            "Text",
            cold,
            "`transformers.pipeline`, our backbone as published",
            pipeline_rate(backbone.name, posts[:384]),
        ),
        (
            "Text",
            cold,
            "`transformers.pipeline`, XLM-R base",
            pipeline_rate("FacebookAI/xlm-roberta-base", posts[:128]),
        ),
        ("Text", cold, "The bare engine", engine_rate(posts[:2048])),
        *(("Text", cold, name, rate) for name, rate in peer_rates(backbone, posts[:2048])),
        (
            "With an image",
            images,
            "The same model in eager fp32, reading no text",
            eager_rate(pictured[:32]),
        ),
        ("Cache hits", hits, "A Faust agent that forwards records", forwarding),
        ("Cache hits", hits, "A Faust agent that only reads", reading),
    ]
    print("| Through Kafka | Posts/s | Baseline | Posts/s | Ratio |\n" + "| --- " * 5 + "|")
    for name, rate, baseline, theirs in rows:
        print(f"| {name} | {rate:,.1f} | {baseline} | {theirs:,.1f} | {rate / theirs:.2f} |")
    median, slow = 1000 * np.percentile(latencies, [50, 99])
    print(f"\nAt {cold / 2:,.0f} text posts/s: median {median:.0f} ms, p99 {slow:.0f} ms")
    print(f"`score --text` answers in {start_seconds():.2f} s")


if __name__ == "__main__":
    typer.run(main)
