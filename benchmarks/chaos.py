"""Two workers under random faults: every id that went in must come out, and trends must add up."""

import asyncio
import json
import logging
import random
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path

import psutil
import typer
from redis import Redis, RedisError

from benchmarks.deployment import PATIENCE_SECONDS, mixed_records
from moodstream.stream.kafka.clients import create_topics, new_producer, topic_reader
from moodstream.stream.kafka.writer import Record, Writer
from moodstream.stream.local.launcher import LocalServices, LocalWorker, local_services
from moodstream.stream.local.processes import Service
from moodstream.stream.settings import KafkaSettings

TERM = "tomorrow"
SETTINGS = {"threads": 1, "session_seconds": 6, "model_timeout_seconds": 15, "trend_seconds": 10}
# Longer than a session, so that a frozen worker wakes to find its partitions gone.
FREEZE_SECONDS = 9
QUIET_SECONDS = 60


class Faults:
    def __init__(self, services: LocalServices, workers: list[LocalWorker], seed: int) -> None:
        self._services, self._workers, self._rng = services, workers, random.Random(seed)
        self._left: list[str] = []
        self.done = Counter[str]()

    def strike(self) -> None:
        """Each kind comes once, in a random order, before any comes again."""
        kafka, redis, worker = (
            self._services.kafka,
            self._services.redis,
            self._rng.choice(self._workers),
        )
        kinds: dict[str, Callable[[], object]] = {
            "worker killed": lambda: _restart(worker, signal.SIGKILL),
            "worker terminated": lambda: _restart(worker, signal.SIGTERM),
            "worker frozen": lambda: _freeze(worker),
            "model killed": lambda: _signal_model(worker, signal.SIGKILL),
            "model hung": lambda: _signal_model(worker, signal.SIGSTOP),
            "broker killed": lambda: _restart(kafka, signal.SIGKILL),
            "broker terminated": lambda: _restart(kafka, signal.SIGTERM),
            "Redis killed": lambda: _restart(redis, signal.SIGKILL),
            "Redis frozen": lambda: _freeze(redis),
            "cache corrupted": self._corrupt_cache,
        }
        self._left = self._left or self._rng.sample(list(kinds), len(kinds))
        kinds[kind := self._left.pop()]()
        self.done[kind] += 1

    def supervise(self) -> None:
        for worker in self._workers:
            if worker.process.poll() is not None:
                self.done["(a worker ended by itself)"] += 1
                print(worker.log.read_text()[-3000:])
                worker.start()

    def _corrupt_cache(self) -> None:
        with suppress(RedisError), Redis.from_url(self._services.redis_url) as client:
            client.mset({key: self._rng.randbytes(20) for key in client.scan_iter(count=10_000)})


def _restart(service: Service, number: int) -> None:
    service.process.send_signal(number)
    service.process.wait()
    time.sleep(1)
    service.start()
    service.wait_until_ready()


def _freeze(service: Service) -> None:
    service.process.send_signal(signal.SIGSTOP)
    time.sleep(FREEZE_SECONDS)
    service.process.send_signal(signal.SIGCONT)


def _signal_model(worker: LocalWorker, number: int) -> None:
    worker.wait_until_ready()
    for child in psutil.Process(worker.process.pid).children():
        child.send_signal(number)


async def run(
    settings: KafkaSettings, records: dict[str, tuple[bytes, bool]], faults: Faults, count: int
) -> bool:
    seen, wrong, mentions, windows = Counter[str](), set(), set(), {}
    outputs = (settings.sentiment_topic, settings.errors_topic, settings.trends_topic)

    async def collect() -> None:
        async with topic_reader(settings, *outputs, from_beginning=True) as reader:
            async for record in reader:
                output = json.loads(record.value)
                if output.get("kind") == "window":
                    windows[record.key] = output["posts"]
                elif "id" in output:
                    seen[post_id := output["id"]] += 1
                    if ("error" not in output) != records[post_id][1]:
                        wrong.add(post_id)
                    if output.get("terms"):
                        mentions.add(post_id)

    values = [value for value, _ in records.values()]
    # Each fault gets its own share of the records, so that it strikes workers that have work.
    shares = [values[at::count] for at in range(count)]
    async with (
        asyncio.timeout(2 * PATIENCE_SECONDS),
        new_producer(settings, linger_ms=20) as producer,
    ):
        writer, collecting, sent = Writer(producer), asyncio.create_task(collect()), 0
        for share in shares:
            await asyncio.gather(
                *(writer.send(Record(settings.posts_topic, None, v)) for v in share)
            )
            while len(seen) < sent + len(share) // 4 and not collecting.done():
                faults.supervise()
                await asyncio.sleep(0.1)
            sent += len(share)
            await asyncio.to_thread(faults.strike)
        progressed, known = time.monotonic(), None
        while time.monotonic() - progressed < QUIET_SECONDS:
            if known != (known := (seen.total(), sum(windows.values()))):
                progressed = time.monotonic()
            faults.supervise()
            await asyncio.sleep(1)
        collecting.cancel()
    lost, counted = len(records.keys() - seen.keys()), sum(windows.values())
    print(", ".join(f"{kind} x{times}" for kind, times in sorted(faults.done.items())))
    print(f"{len(records):,} records in: {lost} lost, {seen.total() - len(seen):,} repeats")
    print(f"{len(wrong)} good posts got an error, or bad ones a result")
    print(f"{len(mentions):,} posts name {TERM!r}, and its windows count {counted:,}")
    return not lost and not wrong and counted == len(mentions)


def main(
    records: int = 50_000, faults: int = 20, seed: int = 0, data_dir: Path = Path("../shared/data")
) -> None:
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # it logs each failed connection
    stream = mixed_records(data_dir, seed)
    chosen = {post_id: (value, good) for post_id, value, good in islice(stream, records)}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        services = stack.enter_context(local_services(folder))
        settings = KafkaSettings(brokers=services.brokers)
        asyncio.run(create_topics(settings, settings.topics))
        given = SETTINGS | {
            "brokers": services.brokers,
            "redis_url": services.redis_url,
            "terms": TERM,
        }
        workers = [LocalWorker(folder / f"worker-{at}.log", given) for at in range(2)]
        for worker in workers:
            stack.callback(worker.stop)
            worker.start()
            worker.wait_until_ready(PATIENCE_SECONDS)
        sound = asyncio.run(run(settings, chosen, Faults(services, workers, seed), faults))
    raise typer.Exit(0 if sound else 1)


if __name__ == "__main__":
    typer.run(main)
