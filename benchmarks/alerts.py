"""Alerts on real feeds with default settings, and crises planted in one of them."""

import re
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

from benchmarks.deployment import Posts, moodstream, read_posts
from benchmarks.feeds import CHOSEN_ON, HELD_OUT, scored_file, stored
from moodstream.analysis.alarm import Alarm, Episode
from moodstream.analysis.copies import own_words
from moodstream.analysis.series import DAY, HOUR, MINUTE, WEEK, Series
from moodstream.analysis.spreading import USUAL_POSTS, spreading_at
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
        for day in INCIDENTS.get(name, ()):
            noon = datetime.fromisoformat(day).replace(hour=12, tzinfo=UTC)
            nearest = min((kept.alert.end for kept in found), key=lambda end: abs(end - noon))
            print(f"The alert nearest to {day}: {nearest:%Y-%m-%d %H:%M}")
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
    times: np.ndarray,
    counts: np.ndarray,
    start: int,
    end: int,
    known: list[Episode],
    spreading: Collection[int] = (),
) -> list[Episode]:
    ends, places = np.unique((times // MINUTE + 1) * MINUTE, return_inverse=True)
    sums = np.stack([np.bincount(places, column) for column in counts.T], axis=1)
    alarm = Alarm("", Series(ends, sums), MINUTE, [int(ends[0]) - MINUTE], known)
    alarm.judge(start, end, spreading)
    return [episode for episode in alarm.episodes if episode.alert.direction == "negative"]


class Feed(NamedTuple):
    times: np.ndarray
    counts: np.ndarray
    texts: np.ndarray

    def part(self, chosen: np.ndarray) -> "Feed":
        return Feed(*(column[chosen] for column in self))


def real_weeks(file: Path) -> Feed:
    with stored(file) as store:
        rows = [row for page in pages(store, Filter(counted=True), "time") for row in page.rows]
    times = np.array([milliseconds(row.time) for row in rows if row.time])
    counts = counts_of([row.label for row in rows], [row.score or 0 for row in rows])
    feed = Feed(times, counts, np.array([row.text for row in rows], object))
    return feed.part((times.min() // WEEK < times // WEEK) & (times // WEEK < times.max() // WEEK))


def resized(feed: Feed, daily: int, rng: np.random.Generator) -> Feed:
    """Thinned, or stacked with copies that are moved by whole weeks, so that the rhythm stays."""
    first, weeks = feed.times.min() // WEEK * WEEK, len(np.unique(feed.times // WEEK))
    ratio = daily / np.median(np.bincount((feed.times - first) // DAY))
    shifts = rng.choice(weeks, layers := int(np.ceil(ratio)), replace=False) * WEEK
    times = first + (feed.times - first + shifts[:, None]).ravel() % (weeks * WEEK)
    stacked = Feed(times, np.tile(feed.counts, (layers, 1)), np.tile(feed.texts, layers))
    return stacked.part(rng.random(len(times)) < ratio / layers)


def judged(posts: Posts) -> Feed:
    """With the model's verdicts, whatever they are."""
    texts = [post["text"] for post in posts]
    results = moodstream("score", "-", posts=[{"text": text} for text in texts])
    counts = counts_of([found["label"] for found in results], [found["score"] for found in results])
    return Feed(np.zeros(len(texts), int), counts, np.array(texts, object))


def hours_to_alert(feed: Feed, start: int, known: list[Episode]) -> float:
    end = start + PLANTED_MS + HOUR
    recent = feed.part((feed.counts[:, 1] > 0) & (feed.times < end))
    recent = recent.part(np.argsort(recent.times)[-2 * USUAL_POSTS :])
    originals = {tuple(own_words(text)): at for at, text in [*enumerate(recent.texts)][::-1]}
    recent = recent.part(np.sort([*originals.values()]))
    spreading = recent.times[spreading_at(recent.times, recent.texts.tolist())]
    steps = (spreading[spreading > start] // MINUTE + 1) * MINUTE
    found = episodes_of(feed.times, feed.counts, start, end, known, steps.tolist())
    return next(((e.raised - start) / HOUR for e in found if e.raised > start), np.nan)


def plant(real: Feed, kinds: dict[str, list[Feed]], runs: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    print("\n| Mentions a day | Complaints | Caught | Median hours |\n" + "| --- " * 4 + "|")
    for size in SIZES:
        feed = resized(real, size, rng)
        quiet = episodes_of(feed.times, feed.counts, 0, last := int(feed.times.max()), [])
        for kind, pools in kinds.items():
            delays = list[float]()
            while len(delays) < runs:
                start = int(rng.integers(feed.times.min() + 4 * WEEK, last - DAY))
                if any(e.raised < start + DAY and start < e.last + 2 * DAY for e in quiet):
                    continue  # a real crisis is going on
                pool = pools[rng.integers(len(pools))]
                extra = pool.part(rng.permutation(len(pool.times))[:PLANTED])
                extra = extra._replace(times=start + rng.integers(PLANTED_MS, size=PLANTED))
                both = Feed(*map(np.concatenate, zip(feed, extra, strict=True)))
                known = [replace(found) for found in quiet if found.raised <= start]
                delays.append(hours_to_alert(both, start, known))
            caught = [delay for delay in delays if not np.isnan(delay)]
            hours = f"{np.median(caught):.1f}" if caught else ""
            print(f"| {size:,} | {kind} | {len(caught) / runs:.0%} | {hours} |", flush=True)


def of_one_cause(file: Path) -> list[Feed]:
    """A bank's customers, on each topic that is a fault."""
    faults = [
        post for post in read_posts(file) if re.search("declined|failed|twice", post["topic"])
    ]
    topics, every = np.array([post["topic"] for post in faults]), judged(faults)
    return [every.part(topics == topic) for topic in np.unique(topics)]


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
        kinds = {
            "Of all kinds": [judged(read_posts(data_dir / "complaints" / "dev.jsonl"))],
            "Of one cause": of_one_cause(data_dir / "topics" / "banking77.jsonl.gz"),
        }
        plant(real_weeks(scored_file(data_dir / "feeds" / "megabus.jsonl.gz")), kinds, runs, seed)


if __name__ == "__main__":
    typer.run(main)
