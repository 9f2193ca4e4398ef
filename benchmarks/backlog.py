"""The time and memory that a fresh worker needs for a backlog, and for ten times as much."""

import asyncio
import signal
import time
from pathlib import Path

import typer

from benchmarks.deployment import Posts, read_posts, resident_mb, round_trip, running_worker
from moodstream.stream.local.launcher import LocalWorker
from moodstream.stream.settings import KafkaSettings


async def drain(settings: KafkaSettings, worker: LocalWorker, posts: Posts) -> tuple[float, float]:
    # Held still until the whole backlog is on the broker.
    worker.process.send_signal(signal.SIGSTOP)
    sent = asyncio.Event()
    results = asyncio.create_task(round_trip(settings, posts, sent=sent))
    await sent.wait()
    worker.process.send_signal(signal.SIGCONT)
    started, peak = time.perf_counter(), 0.0
    while not results.done():
        peak = max(peak, resident_mb(worker))
        await asyncio.wait([results], timeout=0.2)
    results.result()
    return time.perf_counter() - started, peak


def main(count: int = 2000, data_dir: Path = Path("../shared/data")) -> None:
    texts = dict.fromkeys(post["text"] for post in read_posts(data_dir / "tweets/train.jsonl"))
    posts: Posts = [{"id": str(at), "text": text} for at, text in enumerate(texts)]
    print("| Backlog | Seconds | Peak MB |\n| --- | --- | --- |")
    for size in (count, 10 * count):
        with running_worker() as (settings, worker):
            asyncio.run(round_trip(settings, posts[-500:]))
            seconds, peak = asyncio.run(drain(settings, worker, posts[:size]))
        print(f"| {size:,} | {seconds:.1f} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
