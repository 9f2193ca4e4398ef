"""The time and memory of a report on many scored posts."""

import json
import random
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import typer

from benchmarks.deployment import read_posts
from benchmarks.feeds import scored_file

TERMS = ("acme", "zenith", "orbit")
START, DAYS = datetime(2026, 3, 1, tzinfo=UTC), 14
_COMMAND = "from moodstream.__main__ import main; main()"
_NO_THEMES = "from moodstream.report.building import Builder; Builder.themes = lambda *_: []; "


def write_scored(file: Path, count: int, data_dir: Path) -> None:
    """Halves of real tweets in new pairs, so that none is a copy, with real tweets' results."""
    rng, results = random.Random(0), read_posts(scored_file(data_dir / "tweets" / "dev.jsonl"))
    words = [post["text"].split() for post in read_posts(data_dir / "tweets" / "train.jsonl")]
    with file.open("w") as lines:
        for at in range(count):
            result, term, (one, other) = (
                rng.choice(results),
                rng.choice(TERMS),
                rng.sample(words, 2),
            )
            post = {
                "id": str(at),
                "text": " ".join([f"@{term}", *one[: len(one) // 2], *other[len(other) // 2 :]]),
                "created_at": (START + timedelta(days=DAYS * rng.random())).isoformat(),
                "terms": [term],
                "targets": [{"term": term, "label": result["label"], "score": result["score"]}],
            }
            print(json.dumps(result | post), file=lines)


def measure(title: str, code: str, *arguments: object) -> None:
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-c", code, *map(str, arguments)])
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    assert process.returncode == 0
    print(
        f"| {title} | {time.perf_counter() - started:.1f} s | {peak / 2**20:,.0f} MB |", flush=True
    )


def main(
    posts: int = 100_000, stored: bool = True, data_dir: Path = Path("../shared/data")
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_scored(file := Path(folder, "scored.jsonl"), posts, data_dir)
        terms, store = f"--terms={','.join(TERMS)}", f"--store={folder}/posts.sqlite"
        report = ("report", terms, f"--output={folder}/report.html")
        measure("`report FILE`, without themes", _NO_THEMES + _COMMAND, *report, file)
        if stored:
            measure("`import`", _COMMAND, "import", file, terms, store)
            measure("`report` on the store, with themes", _COMMAND, *report, store)


if __name__ == "__main__":
    typer.run(main)
