"""Two workers under random faults: every id that went in must come out, and trends must add up."""

import asyncio
import json
import logging
import random
import signal
import sqlite3
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import psutil
import typer
from redis import Redis, RedisError

from benchmarks.costly_records import cases, picture_server, prose_of
from benchmarks.deployment import PATIENCE_SECONDS, Posts, mixed_records
from benchmarks.postgresql import local_postgresql
from moodstream.errors import StoreError
from moodstream.feeds.terms import Terms
from moodstream.feeds.unicode import readable
from moodstream.records.trends import milliseconds, moment
from moodstream.store.database import Store
from moodstream.store.filters import Filter
from moodstream.store.search import pages
from moodstream.stream.kafka.clients import create_topics, new_producer, topic_reader
from moodstream.stream.kafka.writer import Record, Writer
from moodstream.stream.local.launcher import LocalServices, LocalWorker, local_services
from moodstream.stream.local.processes import Service
from moodstream.stream.settings import KafkaSettings

TERM = "tomorrow"
WIDTH_MS = 30_000
SETTINGS = {
    "threads": 1,
    "session_seconds": 6,
    "trend_seconds": WIDTH_MS // 1000,
}
# Longer than a session, so that a frozen worker wakes to find its partitions gone.
FREEZE_SECONDS = 9
# How long nothing may change before the run ends: if all adds up, and if not.
QUIET_SECONDS, GIVE_UP_SECONDS = 30, 300
SECONDS_PER_FAULT = 120
EDITED, LATE, DELETED, AGAIN = 0.03, 0.03, 0.01, 0.02


def nasty_posts(data_dir: Path, url: str) -> Iterator[Posts]:
    """Legal, and of the kinds that have stopped or held up a worker."""
    for _, posts in cases(prose_of(data_dir), url):
        yield [{"text": "Look"} | post for post in posts]
    yield [{"text": "Half an emoji \ud83d"}]
    yield [{"text": "A clip", "video": {"data": "AAAA", "transcript": "so good \ud83d"}}]


def send_with_a_latin1_header(settings: KafkaSettings, value: bytes) -> None:
    """With kcat, since aiokafka writes only UTF-8."""
    command = ["kcat", "-P", "-b", settings.brokers, "-t", settings.posts_topic, "-H"]
    subprocess.run([*command, b"caf\xe9=1"], input=value, check=True)


class Sent(NamedTuple):
    id: str
    value: bytes
    published_ms: int
    names_term: bool


class Feed:
    """Gives records their times, adds edits, deletes and repeats, and knows what must count."""

    def __init__(self, seed: int) -> None:
        self._rng, self._terms = random.Random(seed), Terms(TERM)
        self._untouched: list[Sent] = []
        self._times: dict[str, int] = {}
        self.named, self.deleted, self.edited = set[str](), set[str](), set[str]()
        self.rewritten, self.late = set[str](), 0

    def counts(self, left_out: set[str]) -> Counter[int]:
        times = (self._times[post_id] for post_id in self.named - left_out)
        return Counter(time_ms // WIDTH_MS * WIDTH_MS for time_ms in times)

    def timed(self, share: list[tuple[str, bytes, bool]]) -> list[Sent]:
        """Some are backfills from up to two days before. Half of the edits take the term away."""
        rng, now, sent = self._rng, int(time.time() * 1000), []
        for post_id, value, good in share:
            self._times[post_id] = now
            if good and rng.random() < LATE:
                self._times[post_id] = written = now - rng.randrange(2 * 86_400) * 1000
                value = json.dumps(
                    json.loads(value) | {"created_at": moment(written).isoformat()}
                ).encode()
                self.late += 1
            named = good and bool(self._terms.found_in(readable(json.loads(value)["text"])))
            sent.append(Sent(post_id, value, now, named))
            self._untouched += sent[-1:] * good
        self.named.update(post.id for post in sent if post.names_term)
        for old in (
            *self._take(EDITED / 2 * len(share), True),
            *self._take(EDITED / 2 * len(share), False),
        ):
            edit = {"id": old.id, "text": "Never mind" if old.names_term else f"See you {TERM}"}
            sent.append(Sent(old.id, json.dumps(edit).encode(), now + 1, not old.names_term))
            self.named ^= {old.id}
            self.rewritten.add(old.id)
            self.edited.add(old.id)
        for old in self._take(AGAIN * len(share), True):
            sent.append(old._replace(published_ms=now + 1))
            self.edited.add(old.id)
        for old in self._take(DELETED * len(share), True):
            delete = {"event": "delete", "payload": "1", "uri": old.id}
            sent.append(Sent(old.id, json.dumps(delete).encode(), now + 1, False))
            self.deleted.add(old.id)
        return sent

    def _take(self, count: float, names_term: bool) -> list[Sent]:
        pool = [post for post in self._untouched if post.names_term == names_term]
        taken = set(self._rng.sample(pool, min(round(count), len(pool) // 3)))
        self._untouched = [post for post in self._untouched if post not in taken]
        return sorted(taken)


class Faults:
    def __init__(
        self, services: LocalServices, workers: list[LocalWorker], store: Path | Service, seed: int
    ) -> None:
        self._store = store
        self._services, self._workers, self._rng = services, workers, random.Random(seed)
        self._left: list[str] = []
        self.done, self.latest = Counter[str](), "no fault"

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
            "model killed": lambda: _signal_child(worker, "host.server", signal.SIGKILL),
            "model hung": lambda: _signal_child(worker, "host.server", signal.SIGSTOP),
            "broker killed": lambda: _restart(kafka, signal.SIGKILL),
            "broker terminated": lambda: _restart(kafka, signal.SIGTERM),
            "Redis killed": lambda: _restart(redis, signal.SIGKILL),
            "Redis frozen": lambda: _freeze(redis),
            "cache corrupted": self._corrupt_cache,
            "store's process killed": lambda: _signal_child(worker, "keeper", signal.SIGKILL),
        }
        if isinstance(store := self._store, Path):
            kinds["store locked"] = lambda: _lock(store)
            kinds["store damaged"] = lambda: _damage(store)
        else:
            kinds["PostgreSQL crashed"] = lambda: _restart(store, signal.SIGQUIT)
            kinds["PostgreSQL restarted"] = lambda: _restart(store, signal.SIGINT)
        self._left = self._left or self._rng.sample(list(kinds), len(kinds))
        self.latest = self._left.pop()
        kinds[self.latest]()
        self.done[self.latest] += 1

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
    service.wait_until_ready(PATIENCE_SECONDS)


def _freeze(service: Service) -> None:
    service.process.send_signal(signal.SIGSTOP)
    time.sleep(FREEZE_SECONDS)
    service.process.send_signal(signal.SIGCONT)


def _signal_child(worker: LocalWorker, module: str, number: int) -> None:
    worker.wait_until_ready(PATIENCE_SECONDS)
    for child in psutil.Process(worker.process.pid).children():
        with suppress(psutil.Error):
            if module in " ".join(child.cmdline()):
                child.send_signal(number)


def _lock(file: Path) -> None:
    with suppress(sqlite3.Error), closing(sqlite3.connect(file, timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        time.sleep(FREEZE_SECONDS)


def _damage(file: Path) -> None:
    for part in (file, Path(f"{file}-wal")):
        with suppress(OSError), part.open("r+b") as opened:
            opened.write(b"damage" * (part.stat().st_size // 6))


def store_faults(location: str, ids: set[str], feed: Feed) -> int:
    """Posts that it lacks, has under the wrong term, or has words of though they are deleted."""
    with suppress(StoreError), Store(location, create=False) as store:
        rows = {row.id: row for page in pages(store, Filter(), "time") for row in page.rows}
        named = {post_id for post_id, row in rows.items() if row.term}
        worded = {post_id for post_id, row in rows.items() if row.text}
        return len(ids ^ rows.keys()) + len(named ^ feed.named) + len(worded & feed.deleted)
    return len(ids)


async def run(
    settings: KafkaSettings,
    records: dict[str, tuple[bytes, bool]],
    feed: Feed,
    faults: Faults,
    count: int,
    location: str,
) -> bool:
    seen, wrong, windows = Counter[str](), set(), Counter[int]()
    repeats_after, adverts = Counter[str](), set[str]()
    outputs = (settings.sentiment_topic, settings.errors_topic, settings.trends_topic)

    async def collect() -> None:
        async with topic_reader(settings, *outputs, from_beginning=True) as reader:
            async for record in reader:
                output = json.loads(record.value)
                if output.get("kind") == "window":
                    windows[milliseconds(datetime.fromisoformat(output["start"]))] = output["posts"]
                elif "id" in output:
                    seen[post_id := output["id"]] += 1
                    repeats_after[faults.latest] += seen[post_id] > 1 + (post_id in feed.edited)
                    if output.get("promotion", 0) >= 0.5:
                        adverts.add(post_id)
                    if ("error" not in output) != records[post_id][1]:
                        wrong.add(post_id)

    values = [(post_id, *record) for post_id, record in records.items()]
    odd = json.dumps({"id": "odd header", "text": "Fine"}).encode()
    records = records | {"odd header": (odd, True)}
    send_with_a_latin1_header(settings, odd)
    # Each fault gets its own share of the records, so that it strikes workers that have work.
    shares = [values[at::count] for at in range(count)]
    async with (
        asyncio.timeout(PATIENCE_SECONDS + count * SECONDS_PER_FAULT),
        new_producer(settings, linger_ms=20) as producer,
    ):
        writer, collecting, sent = Writer(producer), asyncio.create_task(collect()), 0
        for share in shares:
            # With no key, so that an edit may overtake its post.
            timed = (
                Record(settings.posts_topic, None, s.value, (), None, s.published_ms)
                for s in feed.timed(share)
            )
            await asyncio.gather(*map(writer.send, timed))
            while len(seen) < sent + len(share) // 4 and not collecting.done():
                faults.supervise()
                await asyncio.sleep(0.1)
            sent += len(share)
            await asyncio.to_thread(faults.strike)
        progressed, known = time.monotonic(), None
        while time.monotonic() - progressed < (
            QUIET_SECONDS
            if len(seen) == len(records) and windows == feed.counts(adverts - feed.rewritten)
            else GIVE_UP_SECONDS
        ):
            if known != (known := (seen.total(), sum(windows.values()))):
                progressed = time.monotonic()
            faults.supervise()
            await asyncio.sleep(1)
        collecting.cancel()
    lost, repeats = len(records.keys() - seen.keys()), repeats_after.total()
    counts = feed.counts(adverts - feed.rewritten)
    miscounted = len((windows - counts) + (counts - windows))
    in_store = store_faults(location, {name for name, (_, good) in records.items() if good}, feed)
    for kind, times in sorted(faults.done.items()):
        print(f"{kind} x{times}: {repeats_after[kind]:,} repeats before the next fault")
    print(f"{len(records):,} records in, {feed.late:,} late, {len(feed.edited):,} sent again")
    print(f"{lost} lost, {repeats:,} repeats ({repeats / len(records):.2%})")
    print(f"{len(wrong)} good posts got an error, or bad ones a result")
    print(f"{counts.total():,} posts count for {TERM!r}, and its windows count {windows.total():,}")
    print(f"{miscounted} of {len(counts)} windows have a wrong count")
    print(f"{len(feed.deleted):,} deletes; {in_store} posts are missing or wrong in the store")
    return not lost and not wrong and not miscounted and not in_store


def main(
    records: int = 50_000,
    faults: int = 20,
    reposts: float = 0.1,
    seed: int = 0,
    model_timeout_seconds: int = 15,
    postgresql: bool = False,
    costly: bool = True,
    data_dir: Path = Path("../shared/data"),
) -> None:
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # it logs each failed connection
    stream = mixed_records(data_dir, seed, reposts)
    chosen = {post_id: (value, good) for post_id, value, good in islice(stream, records)}
    with ExitStack() as stack:
        kinds = list(nasty_posts(data_dir, stack.enter_context(picture_server()))) * costly
        for kind, posts in enumerate(kinds):
            for at, post in enumerate(posts):
                # A kind's posts come together, and each kind in another fault's share.
                post_id = str((kind * 20 + at) * faults + kind * faults // len(kinds))
                chosen[post_id] = json.dumps(post | {"id": post_id}).encode(), True
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        services = stack.enter_context(local_services(folder))
        settings = KafkaSettings(brokers=services.brokers)
        asyncio.run(create_topics(settings, settings.topics))
        server = stack.enter_context(local_postgresql()) if postgresql else None
        location = server.new_database() if server else str(folder / "posts.sqlite")
        given = SETTINGS | {
            "store": location,
            "brokers": services.brokers,
            "redis_url": services.redis_url,
            "terms": TERM,
            "allowed_networks": "127.0.0.1/32",
            "model_timeout_seconds": model_timeout_seconds,
        }
        workers = [LocalWorker(folder / f"worker-{at}.log", given) for at in range(2)]
        for worker in workers:
            stack.callback(worker.stop)
            worker.start()
        for worker in workers:
            worker.wait_until_ready(PATIENCE_SECONDS)
        sound = asyncio.run(
            run(
                settings,
                chosen,
                Feed(seed),
                Faults(services, workers, server or Path(location), seed),
                faults,
                location,
            )
        )
    raise typer.Exit(0 if sound else 1)


if __name__ == "__main__":
    typer.run(main)
