"""A single Apache Kafka node in KRaft mode, run from the jars on Maven Central."""

import base64
import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from platformdirs import user_cache_path

from moodstream.errors import StartupError
from moodstream.stream.local.processes import (
    LOOPBACK,
    Service,
    accepts_connections,
    find_program,
    free_port,
)

POM = Path(__file__).with_name("pom.xml")
# A quick start and a small footprint matter more here than peak throughput.
_JAVA_OPTIONS = (
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
)


def kafka_service(
    folder: Path,
    ports: Mapping[str, int],
    announce: Callable[[str], object],
    properties: Mapping[str, object] | None = None,
    format_options: Sequence[str] = (),
    plugins: Sequence[Path] = (),
) -> Service:
    """`ports` has a listener for each security protocol, PLAINTEXT among them."""
    java = [find_program("java"), *_JAVA_OPTIONS, "-cp", class_path(announce, *plugins)]
    storage, config = folder / "kafka", folder / "kafka.properties"
    config.write_text(_properties(storage, ports, properties or {}), encoding="ascii")
    if not (storage / "meta.properties").exists():
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        _run(
            "Formatting Kafka's storage (it needs Java 17 or later)",
            [
                *java,
                "kafka.tools.StorageTool",
                "format",
                f"--cluster-id={cluster}",
                "-c",
                str(config),
                *format_options,
            ],
        )
    command = [*java, "kafka.Kafka", str(config)]
    return Service(
        "Kafka",
        command,
        folder / "kafka.log",
        lambda: all(map(accepts_connections, ports.values())),
    )


def class_path(announce: Callable[[str], object], *plugins: Path) -> str:
    return os.pathsep.join(map(str, [_fetch_jars(announce) / "*", *plugins]))


def _properties(storage: Path, ports: Mapping[str, int], extra: Mapping[str, object]) -> str:
    listeners = ",".join(f"{name}://{LOOPBACK}:{port}" for name, port in ports.items())
    controller = f"{LOOPBACK}:{free_port()}"
    # Java reads this file as Latin-1 with \u escapes, and splits log.dirs at commas.
    if "," in str(storage):
        raise StartupError(f"Kafka cannot use a folder with a comma in its path: {storage}")
    properties = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "log.dirs": json.dumps(str(storage))[1:-1],
        "listeners": f"{listeners},CONTROLLER://{controller}",
        "advertised.listeners": listeners,
        "listener.security.protocol.map": ",".join(
            ["CONTROLLER:PLAINTEXT", *(f"{name}:{name}" for name in ports)]
        ),
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": f"1@{controller}",
        "num.partitions": 6,
        "message.max.bytes": 17 * 1024 * 1024,
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": 1,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "group.initial.rebalance.delay.ms": 0,
        "log.cleaner.dedupe.buffer.size": 8 * 1024 * 1024,
        **extra,
    }
    return "".join(f"{key}={value}\n" for key, value in properties.items())


def _fetch_jars(announce: Callable[[str], object]) -> Path:
    cache = user_cache_path("moodstream", ensure_exists=True)
    jars = cache / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    with (cache / "kafka.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two Mavens at once can damage their shared repository
        if jars.is_dir():
            return jars
        maven = find_program("mvn")
        announce("Fetching Apache Kafka with Maven (only this once)")
        with tempfile.TemporaryDirectory(dir=cache) as work:
            pom, fetched = shutil.copy(POM, work), Path(work, "jars")
            options = ["-DincludeScope=runtime", f"-DoutputDirectory={fetched}"]
            _run(
                "Fetching Kafka",
                [maven, "-B", "-q", "-f", pom, "dependency:copy-dependencies", *options],
            )
            fetched.rename(jars)
    return jars


def _run(step: str, command: list[str]) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise StartupError(f"{step} failed:\n{(done.stdout + done.stderr)[-2000:]}")
