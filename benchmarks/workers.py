"""Four workers on PostgreSQL: how the work spreads, and what each part costs for a post."""

import asyncio
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path

import psutil
import typer

from benchmarks.deployment import PATIENCE_SECONDS, Posts, round_trip
from benchmarks.interfaces import workloads
from benchmarks.postgresql import local_postgresql
from benchmarks.throughput import TERMS, numbered
from moodstream.store.database import Store, get_state
from moodstream.stream.kafka.clients import create_topics
from moodstream.stream.local.launcher import LocalWorker, local_services
from moodstream.stream.local.processes import Service
from moodstream.stream.settings import KafkaSettings

WARMING_POSTS = 2000
PARTS = {"host.server": "The models", "keeper": "The store's processes"}


def cpu_seconds(services: dict[str, list[Service]]) -> Counter[tuple[str, int]]:
    """By part, and by the number of the service that it belongs to."""
    spent = Counter[tuple[str, int]]()
    for name, found in services.items():
        for at, service in enumerate(found):
            parent = psutil.Process(service.process.pid)
            for process in (parent, *parent.children(recursive=True)):
                command = " ".join(process.cmdline())
                part = next((title for key, title in PARTS.items() if key in command), name)
                spent[part, at] += sum(process.cpu_times()[:4])
    return spent


def main(
    workers: int = 4, postgresql: bool = True, data_dir: Path = Path("../shared/data")
) -> None:
    def send(posts: Posts) -> None:
        """Returns once the store has them too."""
        asyncio.run(round_trip(settings, posts))
        while True:
            with store.reading() as connection:
                if get_state(connection, "posts", 0) > int(posts[-1]["id"]):
                    return
            time.sleep(0.1)

    posts = numbered(workloads(data_dir)[1]["tweets"])
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        local = stack.enter_context(local_services(folder))
        server = stack.enter_context(local_postgresql()) if postgresql else None
        location = server.new_database() if server else str(folder / "posts.sqlite")
        store = stack.enter_context(Store(location))
        settings = KafkaSettings(brokers=local.brokers, partitions=3 * workers)
        asyncio.run(create_topics(settings, settings.topics))
        given = {"brokers": local.brokers, "redis_url": local.redis_url, "store": location}
        given |= {"terms": TERMS, "threads": "1"}
        started: list[Service] = [LocalWorker(folder / f"{at}.log", given) for at in range(workers)]
        for worker in started:
            stack.callback(worker.stop)
            worker.start()
        for worker in started:
            worker.wait_until_ready(PATIENCE_SECONDS)
        services = {"The workers": started, "Kafka": [local.kafka], "Redis": [local.redis]}
        services["PostgreSQL"] = [server] if server else []
        send(posts[:WARMING_POSTS])
        before, begun = cpu_seconds(services), time.perf_counter()
        send(timed := posts[WARMING_POSTS:])
        seconds, spent = time.perf_counter() - begun, cpu_seconds(services) - before
    by_part = defaultdict(list)
    for (part, _), own in spent.items():
        by_part[part].append(own)
    print("| Part | Microseconds of a core for each post | Each one's share |\n| --- | --- | --- |")
    for part, found in by_part.items():
        shares = ", ".join(f"{own / sum(found):.0%}" for own in found)
        print(f"| {part} | {1e6 * sum(found) / len(timed):,.0f} | {shares} |")
    print(f"\n{len(timed) / seconds:,.0f} posts/s, from the first send until the store has all")


if __name__ == "__main__":
    typer.run(main)
