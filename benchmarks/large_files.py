"""The memory that `moodstream publish` needs for a small file, and for a very large one."""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil
import pyarrow as pa
import typer
import zstandard
from pyarrow import parquet

from moodstream.stream.local.launcher import local_services


def rows(count: int) -> Iterator[dict[str, object]]:
    """Each text differs, so that no format can hold them as a small dictionary."""
    rng = random.Random(0)
    for at in range(count):
        yield {"id": str(at), "text": rng.randbytes(48).hex(" ", 3), "stars": at % 5}


def write_parquet(path: Path, count: int) -> None:
    """In one row group, the hardest layout to stream."""
    parquet.write_table(pa.Table.from_pylist(list(rows(count))), path, row_group_size=count)


def write_zstd(path: Path, count: int) -> None:
    with zstandard.open(path, "wb") as file:
        for row in rows(count):
            file.write(msgspec.json.encode(row) + b"\n")


def publish(path: Path, brokers: str, count: int) -> tuple[float, float]:
    """Its CPU seconds and its peak memory in MB."""
    command = [sys.executable, "-m", "moodstream", "publish", str(path), "--brokers", brokers]
    process = psutil.Popen(command, stderr=subprocess.PIPE, text=True)
    seconds = peak = 0.0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            seconds, peak = sum(process.cpu_times()[:2]), max(peak, process.memory_info().rss)
        time.sleep(0.1)
    if f"Published {count:,} posts" not in (said := process.stderr.read()):
        raise RuntimeError(said)
    return seconds, peak / 2**20


def main(small: int = 10_000, large: int = 1_000_000) -> None:
    print("| File | Rows | CPU seconds | Peak MB |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, local_services(Path(folder)) as services:
        for name, write in (("posts.parquet", write_parquet), ("posts.jsonl.zst", write_zstd)):
            for count in (small, large):
                write(path := Path(folder) / name, count)
                seconds, peak = publish(path, services.brokers, count)
                print(f"| `{name}` | {count:,} | {seconds:.0f} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
