"""A report on real tweets with planted causes of complaint: its themes, time and memory."""

import json
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import typer

from benchmarks.deployment import Posts, moodstream, read_posts

TERMS = ("acme", "zenith", "orbit")
# Each cause's word, and the ways in which people put it.
CAUSES = {
    "hold": ["Been on hold for an hour.", "Still on hold, nobody answers.", "Left on hold again."],
    "refund": [
        "Still no refund.",
        "You never sent my refund.",
        "Three weeks waiting for a refund.",
    ],
    "luggage": ["You lost my luggage.", "My luggage never arrived.", "Luggage missing for days."],
}
START, DAYS = datetime(2026, 3, 1, tzinfo=UTC), 14


def planted_posts(data_dir: Path, each: int, rng: random.Random) -> Posts:
    """Real tweets and complaints, put to three brands. Some of Acme's complaints gain a cause."""
    tweets = [post["text"] for post in read_posts(data_dir / "tweets" / "dev.jsonl")]
    complaints = [post["text"] for post in read_posts(data_dir / "complaints" / "train.jsonl")]
    rng.shuffle(complaints)
    texts = [f"@acme {rng.choice(ways)} {complaints.pop()}" for ways in [*CAUSES.values()] * each]
    texts += [f"@{rng.choice(('acme', *TERMS))} {text}" for text in tweets + complaints]
    return [{"id": str(at), "text": text} for at, text in enumerate(texts)]


def run_report(posts: Posts, folder: Path, rng: random.Random, output: str) -> tuple[float, float]:
    """Returns its seconds of CPU, and its megabytes at the peak."""
    with (file := folder / "scored.jsonl").open("w") as lines:
        for post in posts:
            created = START + timedelta(days=DAYS * rng.random())
            print(json.dumps(post | {"created_at": created.isoformat()}), file=lines)
    flags = [f"--terms={','.join(TERMS)}", f"--output={folder / output}"]
    child = subprocess.Popen([sys.executable, "-m", "moodstream", "report", str(file), *flags])
    seconds, peak, process = 0.0, 0, psutil.Process(child.pid)
    while child.poll() is None:
        seconds, peak = sum(process.cpu_times()[:2]), max(peak, process.memory_info().rss)
        time.sleep(0.05)
    assert child.returncode == 0
    return seconds, peak / 2**20


def main(
    posts: int = 100_000,
    each: int = 20,
    seed: int = 0,
    data_dir: Path = Path("../shared/data"),
    kept: Path | None = typer.Option(None, help="A file that keeps the scores between runs."),  # noqa: B008
) -> None:
    rng = random.Random(seed)
    given = planted_posts(data_dir, each, rng)
    if kept and kept.exists():
        scored = read_posts(kept)
    else:
        results = moodstream("score", "-", f"--terms={','.join(TERMS)}", posts=given)
        scored = [result | post for result, post in zip(results, given, strict=True)]
        if kept:
            kept.write_text("".join(json.dumps(post) + "\n" for post in scored))
    with tempfile.TemporaryDirectory() as name:
        run_report(scored, folder := Path(name), rng, "report.json")
        acme = json.loads((folder / "report.json").read_bytes())["terms"][0]
        themes = acme["themes"]["negative"][:5]
        print(f"{acme['labels']['negative']} complaints about Acme, {each} planted of each cause:")
        print(", ".join(f"{theme['phrase']} ({theme['posts']})" for theme in themes))
        found = sum(any(word in theme["phrase"] for theme in themes) for word in CAUSES)

        # Halves of real tweets in new pairs, so that none is a repost and the words stay varied.
        words = [p["text"].split() for p in read_posts(data_dir / "tweets" / "train.jsonl")]
        many = []
        for at in range(posts):
            post, (one, other) = rng.choice(scored), rng.sample(words, 2)
            text = [post["text"].split()[0], *one[: len(one) // 2], *other[len(other) // 2 :]]
            many.append(post | {"id": str(at), "text": " ".join(text)})
        seconds, megabytes = run_report(many, folder, rng, "report.html")
    print(f"{posts:,} scored posts: {seconds:.0f} s of CPU, {megabytes:,.0f} MB at the peak")
    raise typer.Exit(0 if found == len(CAUSES) and seconds < 60 and megabytes < 1024 else 1)


if __name__ == "__main__":
    typer.run(main)
