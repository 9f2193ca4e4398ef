"""How often alerts catch a planted crisis, and how often they cry wolf, on real posts' scores."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import typer

from benchmarks.deployment import moodstream, read_posts
from moodstream.analysis.alarm import HISTORY, Alarm
from moodstream.analysis.tally import Tally, tally

Verdict = tuple[str, float]
# A window's number, and the posts that it should draw on average from each pool.
Feed = Callable[[int], Mapping[str, float]]

ONSET, AFTERMATH, DAY = 100, 100, 1440
SOURCES = {"tweets": ["tweets/dev"], "complaints": ["complaints/train", "complaints/dev"]}


class Crisis(NamedTuple):
    feed: Feed
    windows: int
    within: int  # windows from its onset, in which it must alert
    exact: bool = False  # counts are not drawn at random


def scored_pools(data_dir: Path, kept: Path | None) -> dict[str, list[Verdict]]:
    """Each post is put to a brand, as in a watched feed, and judged towards it."""
    if kept and kept.exists():
        return json.loads(kept.read_bytes())
    pools: dict[str, list[Verdict]] = {}
    for name, files in SOURCES.items():
        posts = [post for file in files for post in read_posts(data_dir / f"{file}.jsonl")]
        asked = [{"text": f"@acme {post['text']}"} for post in posts]
        results = moodstream("score", "-", "--terms=acme", posts=asked)
        for post, result in zip(posts, results, strict=True):
            verdict = result["targets"][0]["label"], result["targets"][0]["score"]
            pools.setdefault(name, []).append(verdict)
            if post["label"] == "positive":
                pools.setdefault("praise", []).append(verdict)
    if kept:
        kept.write_text(json.dumps(pools))
    return pools


def during(windows: int, usual: Mapping[str, float], extra: Mapping[str, float]) -> Feed:
    def feed(at: int) -> Mapping[str, float]:
        added = extra if ONSET <= at < ONSET + windows else {}
        return {pool: usual.get(pool, 0) + added.get(pool, 0) for pool in {**usual, **added}}

    return feed


def slide(windows: int, posts: int) -> Feed:
    def feed(at: int) -> Mapping[str, float]:
        bad = min(max((at - ONSET) / windows, 0), 1)
        return {"praise": posts * (1 - bad), "complaints": posts * bad}

    return feed


def crises() -> dict[str, Crisis]:
    airline = {"tweets": 4, "complaints": 6}
    return {
        "From 10 to 60 posts a window, the extra ones complaints": Crisis(
            during(15, {"tweets": 10}, {"complaints": 50}), 15, 2
        ),
        "The same, where 6 of the usual 10 are complaints": Crisis(
            during(15, airline, {"complaints": 50}), 15, 2
        ),
        "2 posts in all, then 80 complaints": Crisis(
            lambda at: {ONSET - 20: {"tweets": 2}, ONSET: {"complaints": 80}}.get(at, {}),
            1,
            2,
            True,
        ),
        "From praise to complaints over 60 windows of 20 posts": Crisis(slide(60, 20), 60, 60),
        "The same, from the first window on": Crisis(
            lambda at: slide(60, 20)(at) if at >= ONSET else {}, 60, 60
        ),
        "Half of 60 posts a window turn to complaints": Crisis(
            during(30, {"tweets": 60}, {"tweets": -30, "complaints": 30}), 30, 2
        ),
    }


def quiet_feeds() -> dict[str, Feed]:
    def daily(posts: float, complaints: float, day: int, swing: float = 0) -> Feed:
        def feed(at: int) -> Mapping[str, float]:
            wave = math.sin(2 * math.pi * at / day)
            volume, bad = posts * (1 + 0.8 * wave), complaints + swing * wave
            return {"tweets": volume * (1 - bad), "complaints": volume * bad}

        return feed

    return {
        "Steady, 1 post a window": lambda _: {"tweets": 1},
        "Steady, 20 posts": lambda _: {"tweets": 20},
        "Steady, 10 posts, 6 of them complaints": lambda _: {"tweets": 4, "complaints": 6},
        "Steady, 10 posts, nearly all praise": lambda _: {"praise": 9.7, "complaints": 0.3},
        "Daily rhythm, 4 to 36 posts a minute": daily(20, 0.1, DAY),
        "Daily rhythm, 40 to 360 posts a minute, 30% to 70% complaints": daily(200, 0.5, DAY, 0.2),
        "Daily rhythm, 20 to 180 posts an hour, 60% complaints": daily(100, 0.6, 24),
    }


def alerts_of(
    feed: Feed, windows: int, pools: dict[str, list[Verdict]], seed: int, exact: bool = False
) -> Iterator[tuple[int, str]]:
    """Each alert's window and direction."""
    rng, alarm = np.random.default_rng(seed), Alarm()
    history: list[tuple[int, Tally]] = []
    for at in range(windows):
        verdicts = [
            pools[pool][drawn]
            for pool, mean in feed(at).items()
            for drawn in rng.integers(
                len(pools[pool]), size=int(mean) if exact else rng.poisson(mean)
            )
        ]
        if verdicts:
            history = [*(w for w in history if w[0] >= at - HISTORY), (at, tally(verdicts))]
            if finding := alarm.judge("acme", history):
                yield at, finding.direction


def main(
    runs: int = 100,
    windows: int = 20_000,
    seed: int = 0,
    data_dir: Path = Path("../shared/data"),
    kept: Path | None = typer.Option(None, help="A file that keeps the scores between runs."),  # noqa: B008
) -> None:
    pools = scored_pools(data_dir, kept)
    means = (f"{name} {np.mean([s for _, s in found]):+.2f}" for name, found in pools.items())
    print(f"Mean scores: {', '.join(means)}\n")
    print("| Crisis | Caught in time | Median window | Runs with a second alert |")
    print("| --- | --- | --- | --- |")
    sound = True
    for name, crisis in crises().items():
        delays, repeats = [], 0
        for run in range(runs):
            length = ONSET + crisis.windows + AFTERMATH
            found = alerts_of(crisis.feed, length, pools, seed * runs + run, crisis.exact)
            after = [(at - ONSET + 1, direction) for at, direction in found if at >= ONSET]
            delays += [at for at, way in after[:1] if way == "negative" and at <= crisis.within]
            repeats += len(after) > 1
        sound &= len(delays) >= 0.95 * runs
        print(f"| {name} | {len(delays) / runs:.0%} | {median(delays or [0]):g} | {repeats} |")
    print(f"\n| Quiet feed | Alerts in {windows:,} windows |\n| --- | --- |")
    for name, feed in quiet_feeds().items():
        false = len(list(alerts_of(feed, windows, pools, seed)))
        sound &= false < max(windows / 10_000, 1)
        print(f"| {name} | {false} |", flush=True)
    raise typer.Exit(0 if sound else 1)


if __name__ == "__main__":
    typer.run(main)
