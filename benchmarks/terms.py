"""What finding terms in a tweet costs, as their number grows, and what many cost a worker."""

import asyncio
import random
import time
from pathlib import Path

import aiohttp
import typer

from benchmarks.deployment import read_posts, round_trip, running_worker
from moodstream.feeds.terms import MOST_TERMS, Terms
from moodstream.stream.kafka.clients import topic_reader
from moodstream.stream.settings import KafkaSettings

WINDOWS = 3


async def longest_stall(settings: KafkaSettings, url: str, names: list[str]) -> float:
    """Of the worker's event loop, until every term has had a few windows."""

    async def feed() -> None:
        async with topic_reader(settings, settings.trends_topic, from_beginning=True) as reader:
            for turn in range(WINDOWS):
                texts = [", ".join(names[at : at + 10]) for at in range(0, len(names), 10)]
                await round_trip(
                    settings, [{"id": f"{turn} {text}", "text": text} for text in texts]
                )
                for _ in names[: len(names) * 9 // 10]:  # a few lists of names pass for promotions
                    await reader.getone()

    longest, feeding = 0.0, asyncio.create_task(asyncio.to_thread(asyncio.run, feed()))
    async with aiohttp.ClientSession() as http:
        while not feeding.done():
            started = time.perf_counter()
            await (await http.get(f"{url}/healthz")).read()
            longest = max(longest, time.perf_counter() - started)
            await asyncio.sleep(0.01)
    await feeding
    return longest


def main(data_dir: Path = Path("../shared/data")) -> None:
    texts = [post["text"] for post in read_posts(data_dir / "tweets" / "dev.jsonl")]
    others = (post["text"] for post in read_posts(data_dir / "tweets" / "test.jsonl"))
    names = sorted({w for text in others for w in text.split() if w.istitle() and w.isalpha()})
    names = random.Random(0).sample([name for name in names if len(name) > 3], MOST_TERMS)
    print("| Terms | Found in a tweet | µs of CPU a tweet |\n| --- | --- | --- |")
    for count in (1, 10, 100, MOST_TERMS):
        terms = Terms(",".join(names[:count]))
        found = sum(len(terms.found_in(text)) for text in texts)  # and compiles their patterns
        started = time.process_time()
        for text in texts:
            terms.found_in(text)
        cost = (time.process_time() - started) / len(texts) * 1e6
        print(f"| {count:,} | {found / len(texts):.2f} | {cost:.0f} |")
    names = Terms(",".join(names)).names
    with running_worker(terms=",".join(names), trend_seconds=5) as (settings, worker):
        stall = asyncio.run(longest_stall(settings, f"http://127.0.0.1:{worker.port}", names))
    print(f"With {len(names):,} active terms, `/healthz` waits {1000 * stall:.0f} ms at most")


if __name__ == "__main__":
    typer.run(main)
