"""Sending posts through the product as a user would."""

import asyncio
import base64
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import ThreadingHTTPServer
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import psutil

from moodstream.feeds.tags import TAG_HEADS
from moodstream.stream.kafka.clients import new_producer, topic_reader
from moodstream.stream.local.launcher import LocalWorker, local_services
from moodstream.stream.settings import KafkaSettings
from moodstream.train.configs import LABELS
from moodstream.train.labelling.files import joined_to_posts, label_files, posts_in

Posts = list[dict[str, Any]]
PATIENCE_SECONDS = 1200


def read_posts(path: Path) -> Posts:
    posts = list(posts_in(path))
    for image in (image for post in posts for image in post.get("images", ())):
        image["path"] = str(path.parent.resolve() / image["path"])
    return posts


def labelled_posts(split: str, data_dir: Path) -> dict[str, Posts]:
    """The real posts of the project's own `dev` or `test` labels, by source."""
    return {
        file.stem: [
            {
                "text": example.text,
                "label": example.label,
                "targets": [{"term": term, "label": label} for term, label in example.targets],
            }
            | {TAG_HEADS[head].field: bool(holding) for head, holding in example.tags.items()}
            for example in joined_to_posts(file, data_dir)
        ]
        for file in label_files(LABELS / split)
    }


def mixed_records(
    data_dir: Path, seed: int, reposts: float = 0.1
) -> Iterator[tuple[str, bytes, bool]]:
    """Without end: an id, its record, and whether it can be scored.

    Real tweets, some of them reposts. 1 in 200 of the others has a picture, and 1 in 100 of all is
    damaged.
    """
    rng = random.Random(seed)
    texts = [post["text"] for post in read_posts(data_dir / "tweets" / "train.jsonl")]
    pictured = read_posts(data_dir / "mvsa-single" / "train.jsonl")
    originals = 0
    for at in count():
        originals += (is_new := rng.random() >= reposts)
        draw, source = rng.random(), max(originals - rng.randrange(2000) * (not is_new), 0)
        post: dict[str, Any] = {"id": str(at), "text": f"{texts[source % len(texts)]} {source}"}
        if is_new and draw < 0.005:
            picture = Path(rng.choice(pictured)["images"][0]["path"]).read_bytes()
            post["images"] = [{"data": base64.b64encode(picture).decode()}]
        elif draw >= 0.99:
            post["text"] = at
        yield str(at), json.dumps(post).encode(), draw < 0.99


def moodstream(*arguments: str, posts: Posts | None = None, prints_records: bool = True) -> Posts:
    """Run the command, and return the records that it prints."""
    done = subprocess.run(
        [sys.executable, "-m", "moodstream", *arguments],
        input="".join(json.dumps(post) + "\n" for post in posts or ()).encode(),
        stdout=subprocess.PIPE,
        check=True,
    )
    return [json.loads(line) for line in done.stdout.splitlines() if prints_records]


def score_sets(sets: dict[str, Posts], *flags: str) -> dict[str, Posts]:
    """Each set's results, from one run of `moodstream score`."""
    every = [post for posts in sets.values() for post in posts]
    results = iter(moodstream("score", "-", *flags, posts=every))
    return {name: [next(results) for _ in posts] for name, posts in sets.items()}


@contextmanager
def running_worker(**settings: object) -> Iterator[tuple[KafkaSettings, LocalWorker]]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        services = stack.enter_context(local_services(folder))
        addresses = {"brokers": services.brokers, "redis_url": services.redis_url}
        settings.setdefault("store", folder / "posts.sqlite")
        worker = LocalWorker(folder / "worker.log", settings | addresses)
        stack.callback(worker.stop)
        worker.start()
        worker.wait_until_ready(PATIENCE_SECONDS)
        yield KafkaSettings.model_construct(brokers=services.brokers), worker


@contextmanager
def serving(handler: Any) -> Iterator[str]:
    """The URL of an HTTP server on loopback."""
    ThreadingHTTPServer.request_queue_size = 512
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def resident_mb(worker: LocalWorker) -> float:
    """Of the worker and its model processes together."""
    parent = psutil.Process(worker.process.pid)
    return float(sum(p.memory_info().rss for p in (parent, *parent.children()))) / 2**20


async def round_trip(
    settings: KafkaSettings,
    posts: Posts,
    pause: float = 0,
    awaited: Posts | None = None,
    sent: asyncio.Event | None = None,
) -> Posts:
    """The output of each post, or of each in `awaited`, with the `seconds` that it took added.

    With a `pause` between posts, the time runs from when a post was due, even if it left late.
    """
    due_at: dict[str, float] = {}
    outputs: dict[str, dict[str, Any]] = {}
    topics, awaited = (settings.sentiment_topic, settings.errors_topic), awaited or posts

    async def send() -> None:
        async with new_producer(settings, linger_ms=20) as producer:
            started = time.perf_counter()
            for at, post in enumerate(posts):
                due = due_at[post["id"]] = started + at * pause
                if pause:
                    await asyncio.sleep(due - time.perf_counter())
                await producer.send(settings.posts_topic, msgspec.json.encode(post))
        if sent:
            sent.set()

    reading = topic_reader(settings, *topics, from_beginning=False)
    async with asyncio.timeout(PATIENCE_SECONDS), reading as reader, asyncio.TaskGroup() as tasks:
        tasks.create_task(send())
        while len(outputs) < len(awaited):
            for batch in (await reader.getmany(timeout_ms=1000)).values():
                for output in (msgspec.json.decode(record.value) for record in batch):
                    if (due := due_at.get(output["id"])) is not None:
                        outputs[output["id"]] = output | {"seconds": time.perf_counter() - due}
    return [outputs[post["id"]] for post in awaited]
