"""Every way to score, on posts that no tuning has met, beside baselines from the same run."""

import asyncio
import base64
import json
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, chdir, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler
from itertools import count
from pathlib import Path
from statistics import median
from timeit import repeat
from typing import Annotated
from unittest.mock import patch

import aiohttp
import typer

import moodstream as api
from benchmarks.app import CLIENTS, seconds_of, served
from benchmarks.baselines import engine_rate, pipeline_rate
from benchmarks.deployment import Posts, moodstream, read_posts, running_worker, serving
from benchmarks.peers import ctranslate2_rates
from benchmarks.throughput import TERMS, kafka_rate, pictured_posts
from moodstream.models.post.spec import PostSpec
from moodstream.models.spec import TextSpec
from moodstream.models.store.folder import find_model, read_spec
from moodstream.stream.local.launcher import local_services

XLM_R = TextSpec(name="FacebookAI/xlm-roberta-base", window=96)
TWEETS, REVIEWS, PICTURES = 6000, 400, 160
ARRAY = 20
WATCHED = f"--terms={TERMS}"
REVIEW_CHARS = range(600, 2000)

Score = Callable[[Posts], object]
Interface = Callable[[], AbstractContextManager[Score]]


def workloads(data_dir: Path) -> tuple[Posts, dict[str, Posts]]:
    """Posts to warm up with, and those to time. No two are alike, so no cache answers."""

    def texts(file: str) -> Posts:
        distinct = dict.fromkeys(post["text"] for post in read_posts(data_dir / file))
        return [{"text": text} for text in distinct]

    tweets = texts("pool/robinhood-tweets-2021.jsonl.gz")
    reviews = [post for post in texts("feeds/ff8.jsonl.gz") if len(post["text"]) in REVIEW_CHARS]
    pictures = pictured_posts(data_dir / "mvsa-single" / "dev.jsonl")
    timed = {
        "tweets": tweets[:TWEETS],
        "reviews": reviews[:REVIEWS],
        "pictures": pictures[:PICTURES],
    }
    return [*tweets[-300:], *pictures[-4:]], timed


@contextmanager
def kafka(**settings: object) -> Iterator[Score]:
    with running_worker(terms=TERMS, **settings) as (cluster, _):
        yield partial(kafka_rate, cluster)


@contextmanager
def kafka_with_urls() -> Iterator[Score]:
    """Every picture comes from one host."""

    class Files(SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

    def linked(image: dict[str, str]) -> dict[str, str]:
        Path(folder, name := uuid.uuid4().hex).write_bytes(base64.b64decode(image["data"]))
        return {"url": f"{url}/{name}"}

    with (
        tempfile.TemporaryDirectory() as folder,
        serving(partial(Files, directory=folder)) as url,
        kafka(allowed_networks="127.0.0.1/32") as score,
    ):
        yield lambda posts: score(
            [p | {"images": [*map(linked, p["images"])]} if "images" in p else p for p in posts]
        )


@contextmanager
def command(name: str, *flags: str) -> Iterator[Score]:
    """In a flag, `{}` stands for a path of this call's own."""
    with tempfile.TemporaryDirectory() as folder:
        files = (Path(folder, f"{at}.jsonl") for at in count())

        def run(posts: Posts) -> None:
            (file := next(files)).write_text("".join(json.dumps(post) + "\n" for post in posts))
            moodstream(name, str(file), *(f.format(file) for f in flags), prints_records=False)

        yield run


@contextmanager
def publishing() -> Iterator[Score]:
    with (
        tempfile.TemporaryDirectory() as folder,
        local_services(Path(folder)) as services,
        command("publish", f"--brokers={services.brokers}") as run,
    ):
        yield run


def search_seconds(posts: Posts) -> float:
    with tempfile.TemporaryDirectory() as folder:
        store = f"--store={folder}/posts.sqlite"
        moodstream("import", "-", WATCHED, store, posts=posts, prints_records=False)
        return median(repeat(lambda: moodstream("search", "money", store), number=1, repeat=3))


@contextmanager
def python() -> Iterator[Score]:
    with api.load(terms=TERMS) as analyzer:
        yield analyzer.score


@contextmanager
def http(array: int = 0) -> Iterator[Score]:
    """Each request holds one post, or an array of so many."""

    def requests(posts: Posts) -> Iterator[object]:
        return (posts[at : at + array] for at in range(0, len(posts), array))

    async def clients(posts: Iterator[object]) -> None:
        async def client() -> None:
            for post in posts:
                await seconds_of(session, "/v1/score", post)

        async with aiohttp.ClientSession(url, raise_for_status=True) as session:
            await asyncio.gather(*(client() for _ in range(CLIENTS)))

    with served("--store=") as url:
        yield lambda posts: asyncio.run(clients(requests(posts) if array else iter(posts)))


@contextmanager
def of_release(checkout: Path, interface: Interface) -> Iterator[Score]:
    with chdir(checkout), patch.dict(os.environ, PYTHONPATH=str(Path.cwd())), interface() as score:
        yield score


def row(interface: Interface, warming: Posts, timed: dict[str, Posts]) -> list[float]:
    """The seconds to a first result and of one text, and then posts a second, without a start."""

    def seconds(posts: Posts) -> float:
        started = time.perf_counter()
        score(posts)
        return time.perf_counter() - started

    begun = time.perf_counter()
    with interface() as score:
        score([{"text": "Hello"}])
        start = time.perf_counter() - begun
        score(warming)
        one = sorted(seconds([{"text": f"Parcel {at} came late"}]) for at in range(3))[1]
        return [start, one, *(len(posts) / (seconds(posts) - one) for posts in timed.values())]


def main(
    release: Annotated[Path | None, typer.Option(help="A checkout to compare with.")] = None,
    data_dir: Path = Path("../shared/data"),
) -> None:
    def show(name: str, start: float | None, one: float | None, *rates: float) -> None:
        cells = [f"{start:.1f}" if start else "", f"{1000 * one:,.0f}" if one else ""]
        cells += [f"{rate:,.1f}" for rate in rates]
        print(f"| {name} | {' | '.join(cells)} |" + " |" * (3 - len(rates)), flush=True)

    warming, timed = workloads(data_dir)
    few = {name: posts[: len(posts) // 6] for name, posts in timed.items()}
    interfaces: dict[str, Interface] = {
        "Kafka, with the store": kafka,
        "Kafka, pictures by URL": kafka_with_urls,
        "`score`": partial(command, "score", WATCHED),
        "`import`": partial(command, "import", WATCHED, "--store={}.sqlite"),
        "`report FILE`": partial(command, "report", WATCHED, "--store=", "--output={}.html"),
        "`publish`": publishing,
        "The Python API": python,
        f"`/v1/score`, {CLIENTS} clients": http,
        f"`/v1/score`, arrays of {ARRAY}": partial(http, ARRAY),
    }
    if release:
        for name in ("Kafka, with the store", "`score`"):
            title = f"{release.name}: {name.partition(',')[0]}"
            interfaces[title] = partial(of_release, release, interfaces[name])
    print("| | Start, s | One text, ms | Tweets/s | Long reviews/s | Pictures/s |")
    print("| --- " * 6 + "|")
    for name, interface in interfaces.items():
        show(name, *row(interface, warming, timed))
    show("`large` through Kafka", *row(partial(kafka, post_model="large"), warming[-60:], few))
    show("`search`, one page", None, search_seconds(few["tweets"]))
    show("The bare engine", None, None, engine_rate(timed["tweets"]), engine_rate(timed["reviews"]))
    large = read_spec(find_model("large", "post"), PostSpec).architecture.text
    assert large is not None
    for name, spec in {"XLM-R base": XLM_R, "`large`'s backbone": large}.items():
        rates = ctranslate2_rates(spec, few["tweets"], few["reviews"])
        show(f"CTranslate2 int8, {name}, the encoder alone", None, None, *rates)
    show("The pipeline, XLM-R base", None, None, pipeline_rate(XLM_R.name, timed["tweets"][:64]))


if __name__ == "__main__":
    typer.run(main)
