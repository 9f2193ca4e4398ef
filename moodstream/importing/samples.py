"""Three weeks of made-up posts, for a store that has none yet."""

import asyncio
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sql
import yaml

from moodstream.analysis.series import DAY, HOUR
from moodstream.feeds.files.entries import Entry
from moodstream.feeds.posts import to_json
from moodstream.feeds.terms import Terms
from moodstream.importing.loader import FileLoader, LoadOptions
from moodstream.records.scored import LABELS, key_of
from moodstream.store.alerts import find_alerts
from moodstream.store.database import Store, get_state, now_ms, set_state
from moodstream.store.erasing import drop_posts
from moodstream.store.schema import posts
from moodstream.store.terms import track, untrack
from moodstream.store.verdicts import Changes
from moodstream.stream.pipeline.in_order import listed
from moodstream.stream.settings import StoreSettings
from moodstream.stream.storing.judging import text_scorer

FILE = Path(__file__).parents[1] / "samples" / "airlines.yaml"
DAYS, CRISIS_POSTS, PREFIX = 21, 45, "sample:"


def sample_posts(end_ms: int) -> Iterator[dict[str, Any]]:
    made, rng = yaml.safe_load(FILE.read_bytes()), random.Random(0)

    def post(airline: str, kind: str, time_ms: float) -> dict[str, Any]:
        text = rng.choice(made[kind]).format(a=airline, c=rng.choice(made["cities"]))
        return {
            "id": f"{PREFIX}{rng.getrandbits(40):x}",
            "text": text + (rng.choice(made["endings"]) if text.isascii() else ""),
            "created_at": str(int(time_ms)),
            "author": f"traveller{rng.randrange(5000)}",
            "source": rng.choice(("forum", "microblog", "microblog", "reviews")),
            "reach": int(rng.lognormvariate(5.5, 1.6)),
        }

    for airline, (daily, *shares) in made["airlines"].items():
        for kind in rng.choices(LABELS, shares, k=daily * DAYS):
            yield post(airline, kind, end_ms - rng.random() * DAYS * DAY)
    for _ in range(CRISIS_POSTS):
        yield post(
            next(iter(made["airlines"])),
            "crisis",
            end_ms - 20 * HOUR + rng.triangular(0, 14, 2) * HOUR,
        )


async def load(store: Store, settings: StoreSettings) -> None:
    names = [*yaml.safe_load(FILE.read_bytes())["airlines"]]
    with store.writing() as connection:
        track(connection, Terms(",".join(names)), watched=False)
        set_state(connection, samples=names)
    entries = (Entry(at, to_json(post)) for at, post in enumerate(sample_posts(now_ms()), start=1))
    async with text_scorer(settings) as scorer:
        await FileLoader(store, settings, LoadOptions()).load(listed(entries), scorer, int)
    await asyncio.to_thread(find_alerts, store)


def are_loaded(store: Store) -> bool:
    with store.reading() as connection:
        return bool(get_state(connection, "samples"))


def remove(store: Store) -> None:
    with store.writing() as connection:
        names = get_state(connection, "samples") or []
        keys = [key_of(post["id"]) for post in sample_posts(0)]
        numbers = connection.scalars(sql.select(posts.c.number).where(posts.c.key.in_(keys))).all()
        drop_posts(connection, numbers, changes := Changes(connection))
        changes.save()
        untrack(connection, names)
        set_state(connection, samples=None)
    find_alerts(store)
