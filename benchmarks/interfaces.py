"""Every way to score, on posts that no tuning has met, beside baselines from the same run."""

import asyncio
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, chdir, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import aiohttp
import typer

import moodstream as api
from benchmarks.app import CLIENTS, seconds_of, served
from benchmarks.baselines import engine_rate, pipeline_rate
from benchmarks.deployment import Posts, moodstream, read_posts, running_worker
from benchmarks.peers import ctranslate2_rates
from benchmarks.throughput import TERMS, kafka_rate, pictured_posts
from moodstream.models.post.spec import PostSpec
from moodstream.models.spec import TextSpec
from moodstream.models.store.folder import find_model, read_spec

XLM_R = TextSpec(name="FacebookAI/xlm-roberta-base", window=96)
TWEETS, REVIEWS, PICTURES = 6000, 400, 64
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
def command(name: str) -> Iterator[Score]:
    with tempfile.TemporaryDirectory() as folder:
        files = (Path(folder, f"{at}.jsonl") for at in count())

        def run(posts: Posts) -> None:
            (file := next(files)).write_text("".join(json.dumps(post) + "\n" for post in posts))
            store = [f"--store={file}.sqlite"] * (name == "import")
            moodstream(name, str(file), "--terms", TERMS, *store, prints_records=False)

        yield run


@contextmanager
def python() -> Iterator[Score]:
    with api.load(terms=TERMS) as analyzer:
        yield analyzer.score


@contextmanager
def http() -> Iterator[Score]:
    async def clients(posts: Iterator[object]) -> None:
        async def client() -> None:
            for post in posts:
                await seconds_of(session, "/v1/score", post)

        async with aiohttp.ClientSession(url, raise_for_status=True) as session:
            await asyncio.gather(*(client() for _ in range(CLIENTS)))

    with served("--store=") as url:
        yield lambda posts: asyncio.run(clients(iter(posts)))


@contextmanager
def of_release(checkout: Path, interface: Interface) -> Iterator[Score]:
    with chdir(checkout), patch.dict(os.environ, PYTHONPATH=str(Path.cwd())), interface() as score:
        yield score


def row(interface: Interface, warming: Posts, timed: dict[str, Posts]) -> list[float]:
    """The seconds of one text, and then posts a second, without a command's time to start."""

    def seconds(posts: Posts) -> float:
        started = time.perf_counter()
        score(posts)
        return time.perf_counter() - started

    with interface() as score:
        score(warming)
        one = sorted(seconds([{"text": f"Parcel {at} came late"}]) for at in range(3))[1]
        return [one, *(len(posts) / (seconds(posts) - one) for posts in timed.values())]


def main(
    release: Annotated[Path | None, typer.Option(help="A checkout to compare with.")] = None,
    data_dir: Path = Path("../shared/data"),
) -> None:
    def show(name: str, one: float | None, *rates: float) -> None:
        cells = [f"{1000 * one:,.0f}" if one else "", *(f"{rate:,.1f}" for rate in rates)]
        print(f"| {name} | {' | '.join(cells)} |" + " |" * (3 - len(rates)), flush=True)

    warming, timed = workloads(data_dir)
    few = {name: posts[: len(posts) // 6] for name, posts in timed.items()}
    interfaces: dict[str, Interface] = {
        "Kafka, with the store": kafka,
        "`score`": partial(command, "score"),
        "`import`": partial(command, "import"),
        "The Python API": python,
        f"`/v1/score`, {CLIENTS} clients": http,
    }
    if release:
        for name in ("Kafka, with the store", "`score`"):
            title = f"{release.name}: {name.partition(',')[0]}"
            interfaces[title] = partial(of_release, release, interfaces[name])
    print("| | One text, ms | Tweets/s | Long reviews/s | Pictures/s |\n" + "| --- " * 5 + "|")
    for name, interface in interfaces.items():
        show(name, *row(interface, warming, timed))
    show("`large` through Kafka", *row(partial(kafka, post_model="large"), warming[-60:], few))
    show("The bare engine", None, engine_rate(timed["tweets"]), engine_rate(timed["reviews"]))
    large = read_spec(find_model("large", "post"), PostSpec).architecture.text
    assert large is not None
    for name, spec in {"XLM-R base": XLM_R, "`large`'s backbone": large}.items():
        rates = ctranslate2_rates(spec, few["tweets"], few["reviews"])
        show(f"CTranslate2 int8, {name}, the encoder alone", None, *rates)
    show("The pipeline, XLM-R base", None, pipeline_rate(XLM_R.name, timed["tweets"][:64]))


if __name__ == "__main__":
    typer.run(main)
