"""A worker's memory under a steady mixed feed, with trends and some video."""

import asyncio
import base64
import json
import time
from pathlib import Path
from statistics import median

import typer

from benchmarks.deployment import mixed_records, resident_mb, running_worker
from moodstream.cli.demo import SAMPLES
from moodstream.stream.kafka.clients import new_producer, topic_reader
from moodstream.stream.local.launcher import LocalWorker
from moodstream.stream.settings import KafkaSettings

WARM_UP_SHARE = 0.2
CLIP_EVERY_SECONDS = 20
MOST_GROWTH = 0.05


async def soak(
    settings: KafkaSettings, worker: LocalWorker, minutes: int, rate: int, data_dir: Path
) -> list[float]:
    """Each minute's median memory."""
    records, memory, sent, outputs = mixed_records(data_dir, 0), [], 0, 0
    clip = base64.b64encode(SAMPLES.with_name("review.mp4").read_bytes()).decode()
    topics = (settings.sentiment_topic, settings.errors_topic)
    async with (
        new_producer(settings, linger_ms=20) as producer,
        topic_reader(settings, *topics, from_beginning=True) as reader,
    ):
        started = time.monotonic()
        for second in range(60 * minutes):
            values = [next(records)[1] for _ in range(rate)]
            if second % CLIP_EVERY_SECONDS == 0:
                # Another `start` each time, so that the cache does not answer.
                video = {"data": clip, "start": second / 60 / minutes}
                values.append(json.dumps({"video": video}).encode())
            for value in values:
                await producer.send(settings.posts_topic, value)
            await asyncio.sleep(started + second + 1 - time.monotonic())
            sent, outputs = (
                sent + len(values),
                outputs + sum(map(len, (await reader.getmany()).values())),
            )
            memory.append(resident_mb(worker))
            if second % 60 == 59:
                middle = median(memory[-60:])
                print(
                    f"| {second // 60 + 1} | {sent:,} | {outputs:,} | {middle:,.0f} |", flush=True
                )
    print(f"\nPeak: {max(memory):,.0f} MB")
    return [median(memory[at : at + 60]) for at in range(0, len(memory), 60)]


def main(minutes: int = 20, rate: int = 60, data_dir: Path = Path("../shared/data")) -> None:
    print("| Minute | Records in | Out | Resident MB |\n| --- | --- | --- | --- |")
    with running_worker(terms="tomorrow,love,#news", trend_seconds=5) as (settings, worker):
        memory = asyncio.run(soak(settings, worker, minutes, rate, data_dir))
    warm = max(round(minutes * WARM_UP_SHARE), 1)
    growth = max(memory[warm - 1 :]) / memory[warm - 1] - 1
    print(f"Growth from minute {warm} to the highest later one: {growth:+.1%}")
    raise typer.Exit(0 if growth < MOST_GROWTH else 1)


if __name__ == "__main__":
    typer.run(main)
