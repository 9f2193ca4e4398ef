"""Alerts on real feeds with default settings, and crises planted in one of them."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.feeds import CHOSEN_ON, HELD_OUT, scored_file, stored
from moodstream.analysis.alarm import Alarm, Episode
from moodstream.analysis.series import DAY, HOUR, MINUTE, WEEK, Series
from moodstream.feeds.unicode import printable
from moodstream.models.embedding.embedder import Embedder
from moodstream.records.trends import milliseconds
from moodstream.store.alerts import find_alerts, kept_alerts
from moodstream.store.counts import extent
from moodstream.store.filters import Filter
from moodstream.store.search import pages
from moodstream.store.themes import with_reasons

INCIDENTS = {
    "megabus": ["2015-04-13", "2015-05-13"],
    "wondr": ["2024-09-03", "2024-11-25", "2024-12-05"],
    "youtube": ["2017-02-12"],
    "spacebase": ["2014-09-18", "2014-10-28"],
}
SIZES, PLANTED, PLANTED_MS = (50, 200, 500, 2000), 60, 4 * HOUR


def replay(name: str, file: Path, embed: Embedder | None) -> None:
    with stored(file) as store:
        find_alerts(store)
        with store.reading() as connection:
            found, (first, last) = (
                kept_alerts(connection, Filter()),
                extent(connection, Filter()) or (0, 0),
            )
        negative = sum(kept.alert.direction == "negative" for kept in found)
        print(f"\n{name}: {(last - first) / DAY / 30.4:.1f} months, {negative} negative alerts")
        days = {f"{kept.alert.start:%Y-%m-%d}" for kept in found}
        print(
            ", ".join(
                f"{day} {'alerts' if day in days else 'MISSED'}" for day in INCIDENTS.get(name, ())
            )
        )
        for kept in found:
            alert = with_reasons(store, embed, kept)
            hours = (alert.end - (alert.since or alert.start)).total_seconds() / 3600
            reasons = " · ".join(alert.phrases)
            print(f"  {alert.end:%Y-%m-%d %H:%M}, {hours:.3g} h: {alert.change}; {reasons}")
            print(
                "".join(
                    f"      {printable(example.text)[:130]}\n" for example in alert.examples[:2]
                ),
                end="",
            )


def counts_of(labels: list[str], scores: list[float]) -> np.ndarray:
    """[posts, 4], as a Series counts."""
    return np.array(
        [
            (1, label == "negative", label == "positive", s)
            for label, s in zip(labels, scores, strict=True)
        ],
        float,
    )


def episodes_of(
    times: np.ndarray, counts: np.ndarray, start: int, end: int, known: list[Episode]
) -> list[Episode]:
    ends, places = np.unique((times // MINUTE + 1) * MINUTE, return_inverse=True)
    sums = np.stack([np.bincount(places, column) for column in counts.T], axis=1)
    alarm = Alarm("", Series(ends, sums), MINUTE, [int(ends[0]) - MINUTE], known)
    alarm.judge(start, end)
    return [episode for episode in alarm.episodes if episode.alert.direction == "negative"]


def plant(feed: Path, complaints: Path, runs: int, seed: int) -> None:
    """Counts alone: planted complaints that share a word would be easier to find."""
    with stored(feed) as store:
        rows = [row for page in pages(store, Filter(counted=True), "time") for row in page.rows]
    times = np.array([milliseconds(row.time or datetime.now(UTC)) for row in rows])
    counts = counts_of([row.label for row in rows], [row.score or 0 for row in rows])
    results = [
        found
        for line in complaints.read_bytes().splitlines()
        if "label" in (found := json.loads(line))
    ]
    extra = counts_of([found["label"] for found in results], [found["score"] for found in results])
    rng, first = np.random.default_rng(seed), times.min() // WEEK * WEEK + WEEK
    weeks = (times.max() - first) // WEEK
    inside = (times >= first) & (times < first + weeks * WEEK)
    times, counts, last = times[inside], counts[inside], first + weeks * WEEK
    daily = np.median(np.bincount((times - first) // DAY))
    print(f"\n{PLANTED} real complaints over four hours, {extra[:, 1].mean():.0%} judged negative")
    print(
        "| Mentions a day | Caught | Median hours | Alerts a month without them |\n"
        + "| --- " * 4
        + "|"
    )
    for size in SIZES:
        # Copies are moved by whole weeks, so the rhythm stays.
        shifts = rng.choice(weeks, layers := int(np.ceil(size / daily)), replace=False) * WEEK
        stacked = np.concatenate(
            [first + (times - first + shift) % (weeks * WEEK) for shift in shifts]
        )
        taken = rng.random(len(stacked)) < size / daily / layers
        own, values = stacked[taken], np.tile(counts, (layers, 1))[taken]
        quiet, delays = episodes_of(own, values, 0, last, []), list[float]()
        while len(delays) < runs:
            start = int(rng.integers(first + 4 * WEEK, last - DAY))
            if any(found.raised < start + DAY and start < found.last + 2 * DAY for found in quiet):
                continue  # a real crisis is going on
            added = start + rng.integers(PLANTED_MS, size=PLANTED)
            both = (
                np.concatenate([own, added]),
                np.concatenate([values, rng.choice(extra, PLANTED)]),
            )
            known = [replace(found) for found in quiet if found.raised <= start]
            raised = [
                e.raised
                for e in episodes_of(*both, start, start + PLANTED_MS + HOUR, known)
                if e.raised > start
            ]
            delays.append((raised[0] - start) / HOUR if raised else np.nan)
        caught, monthly = 1 - np.isnan(delays).mean(), len(quiet) / (weeks * 7 / 30.4)
        print(
            f"| {size:,} | {caught:.0%} of {runs} | {np.nanmedian(delays):.1f} | {monthly:.1f} |",
            flush=True,
        )


def main(
    test: Annotated[
        bool, typer.Option(help="Use the held-out feeds, once a choice is made.")
    ] = False,
    runs: int = 100,
    seed: int = 0,
    themes: Annotated[bool, typer.Option(help="Reasons by meaning, which takes longer.")] = True,
    data_dir: Path = Path("../shared/data"),
) -> None:
    embed = Embedder() if themes else None
    for name in HELD_OUT if test else CHOSEN_ON:
        replay(name, scored_file(data_dir / "feeds" / f"{name}.jsonl.gz"), embed)
    if runs:
        feed = scored_file(data_dir / "feeds" / "megabus.jsonl.gz")
        plant(feed, scored_file(data_dir / "complaints" / "dev.jsonl"), runs, seed)


if __name__ == "__main__":
    typer.run(main)
