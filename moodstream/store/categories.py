"""The user's own categories, and filing the stored posts under them."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import sqlalchemy as sql

from moodstream.analysis.categories import Categories
from moodstream.errors import BadQuery
from moodstream.models.embedding.embedder import MOST_CHARS, Embedder
from moodstream.records.scored import storable
from moodstream.store.database import Store, get_state, insert, set_state, upsert
from moodstream.store.embeddings import vectors_of
from moodstream.store.schema import NO_TERM, categories, categorised, posts, terms, verdicts
from moodstream.store.terms import id_of_name

MOST_CATEGORIES, MOST_PHRASES, NAME_CHARS = 100, 100, 100
AT_ONCE = 200

Listing = dict[str, list[str]]


def listed(store: Store) -> Listing:
    with store.reading() as connection:
        rows = connection.execute(categories.select().order_by(categories.c.name))
        return {row.name: json.loads(row.phrases) for row in rows}


def checked(given: Mapping[str, Sequence[str]]) -> Listing:
    found = {}
    for name, phrases in given.items():
        own = [storable(phrase.strip())[:MOST_CHARS] for phrase in phrases if phrase.strip()]
        if not 0 < len(name.strip()) <= NAME_CHARS or not 0 < len(own) <= MOST_PHRASES:
            raise BadQuery(
                f"the category {name[:NAME_CHARS]!r} needs a name of up to {NAME_CHARS} "
                f"characters, and 1 to {MOST_PHRASES} phrases"
            )
        found[storable(name.strip())] = own
    return found


def change(store: Store, added: Mapping[str, Sequence[str]], removed: Sequence[str] = ()) -> None:
    """Every post is then filed anew, since categories compete for it."""
    known, new = listed(store), checked(added)
    ids = {*map(id_of_name, known)}
    if unknown := [name for name in removed if id_of_name(name) not in ids]:
        raise BadQuery(f"there is no category {unknown[0]!r}; see `moodstream categories list`")
    if len(ids.union(map(id_of_name, new))) > MOST_CATEGORIES:
        raise BadQuery(f"that would be over the limit of {MOST_CATEGORIES} categories")
    if not removed and all(known.get(name) == phrases for name, phrases in new.items()):
        return
    rows = {
        id_of_name(n): {"id": id_of_name(n), "name": n, "phrases": json.dumps(p)}
        for n, p in new.items()
    }
    with store.writing() as connection:
        upsert(connection, categories, [*rows.values()])
        connection.execute(
            categories.delete().where(categories.c.id.in_([*map(id_of_name, removed)]))
        )
        connection.execute(categorised.delete())
        set_state(connection, categorised=0, categories=get_state(connection, "categories", 0) + 1)


def categorise_all(store: Store, embed: Embedder, progress: Callable[[int], object] = int) -> None:
    while listed(store) and (count := categorise_some(store, embed)):
        progress(count)


def categorise_some(store: Store, embed: Embedder, most: int = AT_ONCE) -> int:
    """Embeds and files the next few posts that count for a term, and says how many."""
    with store.reading() as connection:
        mark = [get_state(connection, name, 0) for name in _MARKS]
        # A new term brings in posts that were passed over.
        after = mark[0] if get_state(connection, "categorised_terms", 0) == mark[2] else 0
        query = sql.select(verdicts.c.post).where(verdicts.c.post > after).distinct()
        if connection.scalar(sql.select(sql.exists().where(terms.c.tracked))):
            query = query.where(verdicts.c.term + 0 != NO_TERM)
        last = get_state(connection, "posts", 0)
        numbers = connection.scalars(query.order_by(verdicts.c.post).limit(most)).all()
    if after >= last:
        return 0
    known, vectors = listed(store), vectors_of(store, embed, numbers)
    ids = [*map(id_of_name, known)]
    filed = (
        zip(*model_of(json.dumps([*known.values()]), embed).of(vectors).nonzero(), strict=True)
        if known
        else ()
    )
    with store.writing() as connection:
        if mark == [get_state(connection, name, 0) for name in _MARKS]:
            there = sql.select(posts.c.number).where(posts.c.number.in_(numbers), ~posts.c.deleted)
            left = {*connection.scalars(there)}
            connection.execute(categorised.delete().where(categorised.c.post.in_(numbers)))
            rows = [
                {"post": numbers[at], "category": ids[n]} for at, n in filed if numbers[at] in left
            ]
            insert(connection, categorised, rows)
            done = numbers[-1] if len(numbers) == most else max([last, *numbers])
            set_state(connection, categorised=done, categorised_terms=mark[2])
    return len(numbers)


_MARKS = ("categorised", "categories", "filled_version")


@lru_cache(4)
def model_of(phrases_json: str, embed: Embedder) -> Categories:
    return Categories(json.loads(phrases_json), embed)
