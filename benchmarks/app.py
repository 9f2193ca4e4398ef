"""The app on a large store that a worker writes: its pages, a new post's delay, and `/v1/score`."""

import asyncio
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Annotated

import aiohttp
import typer

from benchmarks.baselines import engine_rate
from benchmarks.deployment import Posts, read_posts, round_trip, running_worker
from benchmarks.store import TERMS
from moodstream.stream.settings import KafkaSettings

CLIENTS, SCORED, WRITES_A_SECOND = 32, 2048, 20
_TERM = f"term={TERMS[0]}"
PARTS = ("emotions", "category", "source", "lang", "author", "reach")
PAGES = [
    *(f"/?since={since}" for since in ("7d", "all")),
    *(f"/term?{_TERM}&since={since}" for since in ("7d", "all")),
    *(f"/term/{part}?{_TERM}&since=all" for part in PARTS),
    *(f"/posts{path}?{_TERM}&q=tomorrow&label=negative&sort=reach" for path in ("", "/count")),
    *("/posts", "/posts/count", "/alerts", "/terms", "/terms?definition=monday"),
]


@contextmanager
def served(*flags: str) -> Iterator[str]:
    command = [sys.executable, "-m", "moodstream", "serve", "--http=127.0.0.1:0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


async def seconds_of(http: aiohttp.ClientSession, path: str, body: object = None) -> float:
    started = time.perf_counter()
    async with http.request("POST" if body else "GET", path, json=body) as response:
        await response.read()
    return time.perf_counter() - started


async def pages(url: str, settings: KafkaSettings, texts: Posts) -> None:
    posts = [{"id": f"{time.time()}", "text": f"{TERMS[0]} {post['text']}"} for post in texts]
    posts = [post | {"id": f"{post['id']}-{at}"} for at, post in enumerate(posts)]
    writing = asyncio.create_task(round_trip(settings, posts, 1 / WRITES_A_SECOND))
    async with aiohttp.ClientSession(url, raise_for_status=True) as http:
        await seconds_of(http, "/v1/score", {"text": "The model has loaded"})
        for path in PAGES:
            times = [await seconds_of(http, path) for _ in range(3)]
            print(f"| `{path}` | {1000 * median(times):,.0f} ms |", flush=True)
        delays = []
        for _ in range(10):
            word, started = f"word{time.time_ns()}x", time.perf_counter()
            await seconds_of(http, "/v1/posts", {"text": f"{TERMS[0]} {word}"})
            while not (await (await http.get(f"/v1/mentions?q={word}")).json())["rows"]:
                await asyncio.sleep(0.05)
            delays.append(time.perf_counter() - started)
        print(f"A published post is found after {median(delays):.1f} s, {max(delays):.1f} at most")
    assert not writing.done()
    writing.cancel()


async def scoring(url: str, texts: Posts) -> float:
    async def client(posts: Iterator[object]) -> list[float]:
        return [await seconds_of(http, "/v1/score", post) for post in posts]

    async with aiohttp.ClientSession(url, raise_for_status=True) as http:
        alone = await client(iter(texts[-200:]))
        print(f"One text alone takes {1000 * median(alone):.0f} ms")
        waiting, started = iter(texts[:SCORED]), time.perf_counter()
        await asyncio.gather(*(client(waiting) for _ in range(CLIENTS)))
    return SCORED / (time.perf_counter() - started)


def main(
    store: Annotated[
        Path | None, typer.Option(help="For the pages: what `benchmarks.store --kept` has filled.")
    ] = None,
    data_dir: Path = Path("../shared/data"),
) -> None:
    texts = [{"text": post["text"]} for post in read_posts(data_dir / "tweets" / "train.jsonl")]
    if store:
        with (
            running_worker(store=store, terms=",".join(TERMS)) as (settings, _),
            served(f"--store={store}", f"--brokers={settings.brokers}") as url,
        ):
            asyncio.run(pages(url, settings, texts))
        return
    with served("--store=") as url:
        rate = asyncio.run(scoring(url, texts))
    bare = engine_rate(texts[:SCORED])
    print(f"{CLIENTS} clients: {rate:.0f} posts/s, {rate / bare:.0%} of the engine's {bare:.0f}")


if __name__ == "__main__":
    typer.run(main)
