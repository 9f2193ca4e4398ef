"""Starting and stopping local Kafka, Redis and workers."""

import fcntl
import http.client
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from moodstream.errors import StartupError
from moodstream.stream.local.kafka import kafka_service
from moodstream.stream.local.processes import (
    LOOPBACK,
    Service,
    accepts_connections,
    find_program,
    free_port,
)


@dataclass(frozen=True)
class LocalServices:
    kafka: Service
    redis: Service
    brokers: str
    redis_url: str


@contextmanager
def local_services(
    folder: Path,
    kafka_port: int = 0,
    redis_port: int = 0,
    announce: Callable[[str], object] = lambda _: None,
) -> Iterator[LocalServices]:
    """Port 0 takes a free one. Topics stay in `folder` from one start to the next."""
    folder = folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            fcntl.flock(
                stack.enter_context((folder / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB
            )
        except BlockingIOError:
            raise StartupError(f"another `moodstream local` is using {folder}") from None
        kafka_port, redis_port = free_port(kafka_port), free_port(redis_port)
        if kafka_port == redis_port:
            raise StartupError(f"Kafka and Redis cannot share port {kafka_port}")
        redis = _redis_service(folder, redis_port)
        kafka = kafka_service(folder, {"PLAINTEXT": kafka_port}, announce)
        announce("Starting Kafka and Redis")
        for service in (redis, kafka):
            stack.callback(service.stop)
            service.start()
        for service in (redis, kafka):
            service.wait_until_ready()
        yield LocalServices(
            kafka, redis, f"{LOOPBACK}:{kafka_port}", f"redis://{LOOPBACK}:{redis_port}/0"
        )


def _redis_service(folder: Path, port: int) -> Service:
    options = {
        "bind": LOOPBACK,
        "port": port,
        "dir": folder,
        "save": "",
        "maxmemory": "256mb",
        "maxmemory-policy": "allkeys-lru",
    }
    command = [find_program("redis-server")]
    command += [part for key, value in options.items() for part in (f"--{key}", str(value))]
    return Service("Redis", command, folder / "redis.log", lambda: accepts_connections(port))


class LocalWorker(Service):
    """`moodstream worker` in a process of its own, with these settings and no others."""

    def __init__(self, log: Path, settings: Mapping[str, object], port: int = 0) -> None:
        self.port = free_port(port)
        env = {key: value for key, value in os.environ.items() if not key.startswith("MOODSTREAM_")}
        for name, value in {"http": f"{LOOPBACK}:{self.port}", **settings}.items():
            env[f"MOODSTREAM_{name.upper()}"] = str(value)
        command = [sys.executable, "-P", "-m", "moodstream", "worker"]
        super().__init__("The worker", command, log, self.answers_ready, env)

    def get(self, path: str) -> tuple[int, str]:
        with closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=10)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def answers_ready(self) -> bool:
        try:
            return self.get("/readyz")[0] == 200
        except OSError:
            return False
