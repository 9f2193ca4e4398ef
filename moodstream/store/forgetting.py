"""Removing posts for good."""

from collections.abc import Sequence

import sqlalchemy as sql

from moodstream.records.scored import Removal, key_of
from moodstream.store.database import Store
from moodstream.store.erasing import in_parts
from moodstream.store.schema import posts
from moodstream.store.terms import author_key
from moodstream.store.writing import write


def forget_posts(
    store: Store, ids: Sequence[str], authors: Sequence[str]
) -> tuple[list[Removal], int]:
    """Also returns how many were stored. An id that is not is refused if it comes later."""
    keys, stored = [*map(key_of, ids)], set[int]()
    with store.reading() as connection:
        for part in in_parts(keys):
            stored.update(connection.scalars(sql.select(posts.c.key).where(posts.c.key.in_(part))))
        theirs = posts.c.author_key.in_([*map(author_key, authors)])
        stored.update(connection.scalars(sql.select(posts.c.key).where(theirs)))
    removals = []
    for part in in_parts(sorted(stored.union(keys))):
        removals += (batch := [Removal(version=2, key=key, forget=True) for key in part])
        with store.writing() as connection:
            write(connection, batch, live=True)
    return removals, len(stored)
