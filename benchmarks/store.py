"""A store of a year's posts about ten terms: its writer, its size, its queries and its pages."""

import random
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import UTC
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import typer

from benchmarks.deployment import read_posts
from benchmarks.postgresql import local_postgresql
from moodstream.analysis.series import DAY
from moodstream.feeds.posts import to_json
from moodstream.feeds.tags import TAG_COLUMNS
from moodstream.records.scored import LABELS, ScoredPost, Verdict
from moodstream.report.building import Builder
from moodstream.store.database import Store, get_state, now_ms
from moodstream.store.filters import Filter
from moodstream.store.search import Sort, page
from moodstream.store.terms import id_of_name, listed_terms
from moodstream.store.writing import BATCH_POSTS, write
from moodstream.stream.storing.mentions_topic import read_mention

TERMS = [f"brand{letter}" for letter in "abcdefghij"]


def made_posts(data_dir: Path, count: int, end_ms: int) -> Iterator[ScoredPost]:
    """Halves of real tweets in new pairs, so that none is a copy. Terms and authors follow Zipf."""
    rng = random.Random(0)
    words = [post["text"].split() for post in read_posts(data_dir / "tweets" / "train.jsonl")]
    weights = [1 / rank for rank in range(1, len(TERMS) + 1)]
    for at in range(count):
        (term,), one, other = rng.choices(TERMS, weights), rng.choice(words), rng.choice(words)
        score = round(((label := rng.randrange(3)) - 1) * rng.uniform(0.4, 1), 4)
        time_ms = end_ms - 365 * DAY * (count - at) // count
        yield ScoredPost(
            version=2,
            id=str(10**18 + rng.getrandbits(56)),
            published_ms=time_ms,
            order=at,
            time_ms=time_ms,
            label=LABELS[label],
            score=score,
            model="made",
            verdicts=[Verdict(term, LABELS[label], score)],
            terms=[term],
            tags={name: round(rng.random() ** 30, 4) for name in TAG_COLUMNS},
            text=" ".join([*one[: len(one) // 2], term, *other[len(other) // 2 :]]),
            lang=rng.choices(("en", "es", "de", "fi"), (80, 15, 4.9, 0.1))[0],
            author=f"user{int(count ** rng.random()) if at % 5 == 0 else rng.randrange(count)}",
            source=rng.choices(("x", "reddit", "forum"), (90, 9.9, 0.1))[0],
            url=f"https://example.com/status/{at}",
            reach=int(rng.lognormvariate(5, 2)),
        )


def fill(store: Store, posts: Iterator[ScoredPost], count: int) -> None:
    """Timed from the records' bytes, as the writer gets them."""
    done, seconds, marks = 0, 0.0, [count // 10, count]
    while batch := [*map(to_json, islice(posts, BATCH_POSTS))]:
        started = time.perf_counter()
        records: list[Any] = [found for value in batch for found in read_mention(value)]
        with store.writing() as connection:
            write(connection, records, live=True)
        done, seconds = done + len(batch), seconds + time.perf_counter() - started
        if done >= marks[0]:
            del marks[0]
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            with store.reading() as connection:
                counted = get_state(connection, "bytes") / 2**20
            print(
                f"{done:,} posts: {done / seconds:,.0f} a second, {disk_mb(store):,.0f} MB on disk "
                f"({counted:,.0f} towards the limit), {peak:,.0f} MB of memory",
                flush=True,
            )


def disk_mb(store: Store) -> float:
    if store.path is None:
        return float(store.maintain("SELECT pg_database_size(current_database())")[0] / 2**20)
    store.maintain("PRAGMA wal_checkpoint(TRUNCATE)")
    return store.path.stat().st_size / 2**20


def timed(title: str, work: Callable[[], object]) -> None:
    def once() -> float:
        started = time.perf_counter()
        work()
        return 1000 * (time.perf_counter() - started)

    print(f"| {title} | {median(once() for _ in range(3)):,.0f} ms |", flush=True)


def queries(store: Store) -> None:
    def first_page(wanted: Filter, sort: Sort) -> object:
        with store.reading() as connection:
            return page(connection, wanted, sort, 50)

    large, small = [id_of_name(TERMS[0])], [id_of_name(TERMS[-1])]
    day = {"since_ms": now_ms() - 200 * DAY, "until_ms": now_ms() - 199 * DAY}
    searches: dict[str, tuple[Filter, Sort]] = {
        "The latest": (Filter(), "time"),
        "A term's complaints on one day": (Filter(terms=large, labels=["negative"], **day), "time"),  # type: ignore[arg-type]
        "A common word, in a small term": (Filter("tomorrow", small), "time"),
        "The commonest word": (Filter("the", large), "time"),
        "A rare word": (Filter("refund*"), "time"),
        "A phrase, OR and NOT": (Filter('("last night" OR monday) NOT game', large), "time"),
        "Reddit in Spanish, by reach": (
            Filter(terms=large, langs=["es"], sources=["reddit"]),
            "reach",
        ),
        "A rare source in a rare language": (Filter(langs=["fi"], sources=["forum"]), "time"),
        "The busiest author": (Filter(authors=["user1"]), "time"),
        "A small term, the most negative first": (Filter(terms=small), "score"),
    }
    for title, search in searches.items():
        timed(title, partial(first_page, *search))
    with store.reading() as connection:
        terms = listed_terms(connection)
    builder = Builder(store, Filter(), terms, UTC, "day")
    timed("A year's figures by day, for ten terms", partial(builder.figures, "", quick=True))


def main(
    posts: int = 1_000_000,
    postgresql: bool = False,
    kept: Annotated[Path | None, typer.Option(help="A SQLite file, filled if it is new.")] = None,
    data_dir: Path = Path("../shared/data"),
) -> None:
    with ExitStack() as stack:
        is_filled = bool(kept and kept.exists())
        location = stack.enter_context(local_postgresql()).new_database() if postgresql else kept
        store = stack.enter_context(Store(str(location)) if location else Store.temporary())
        if not is_filled:
            fill(store, made_posts(data_dir, posts, now_ms()), posts)
        if postgresql:
            store.maintain("VACUUM ANALYZE")  # as the server does by itself, a little later
        queries(store)


if __name__ == "__main__":
    typer.run(main)
