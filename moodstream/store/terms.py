"""The store's terms: those that workers watch, those of imports, and names that posts are about."""

from collections.abc import Collection, Iterable
from functools import lru_cache

import sqlalchemy as sql
from sqlalchemy import Connection

from moodstream.errors import BadQuery
from moodstream.feeds.terms import MOST_TERMS, Terms, term_key
from moodstream.records.scored import key_of
from moodstream.store.database import get_state, now_ms, set_state, upsert
from moodstream.store.schema import NO_TERM, LeftOut, posts, terms, verdicts

ALL_POSTS = "All posts"  # the one term of a report without any


@lru_cache(10_000)
def id_of_name(name: str) -> int:
    """Of a term, a source or a category, however its name is typed. Never NO_TERM."""
    return key_of(term_key(name)) >> 16 or 1


@lru_cache(10_000)
def author_key(name: str) -> int:
    return key_of(term_key(name).lstrip("@"))


@lru_cache(MOST_TERMS)
def own_accounts(definition: str) -> frozenset[int]:
    """An author who is called as one of a term's spellings is the brand itself."""
    spellings = (part for part in definition.split("|") if not part.startswith(("-", "#")))
    return frozenset(map(author_key, spellings))


@lru_cache(8)
def _parsed(listing: str) -> Terms:
    return Terms(listing)


def tracked_terms(connection: Connection) -> Terms:
    query = sql.select(terms.c.definition).where(terms.c.tracked)
    ordered = query.order_by(terms.c.watched.desc(), terms.c.position, terms.c.name)
    return _parsed(",".join(connection.scalars(ordered.limit(MOST_TERMS))))


def watched_definitions(connection: Connection) -> dict[str, str]:
    rows = connection.execute(sql.select(*terms.c["name", "definition"]).where(terms.c.watched))
    return {row.name: row.definition for row in rows}


def track(connection: Connection, wanted: Terms, *, watched: bool) -> None:
    """New and changed terms are then sought in the stored posts. Workers' terms outrank others."""
    known = {row.id: row for row in connection.execute(terms.select().where(terms.c.version > 0))}
    version, rows = get_state(connection, "terms_version", 0) + 1, []
    for position, (name, definition) in enumerate(wanted.definitions.items()):
        old = known.get(term := id_of_name(name))
        if old and old.watched and not watched:
            continue
        is_same = old and old.tracked and old.definition == definition
        rows.append(
            {"id": term, "name": name, "definition": definition, "position": position}
            | {"tracked": True, "watched": watched}
            | {"has_windows": watched or bool(old and old.has_windows)}
            | {"version": old.version if old and is_same else version}
            | {"resumed_ms": old and (old.resumed_ms if old.tracked else now_ms())}
        )
        if not is_same:
            _mark_own_accounts(connection, term, definition)
    upsert(connection, terms, rows)
    if watched:
        dropped = terms.c.watched & terms.c.id.not_in([row["id"] for row in rows])
        connection.execute(terms.update().where(dropped).values(watched=False, tracked=False))
    if any(row["version"] == version for row in rows):
        before = get_state(connection, "posts", 0) + 1
        set_state(connection, terms_version=version, past_before=before, past_stored_ms=now_ms())
        if before == 1:
            set_state(connection, filled_version=version)


def untrack(connection: Connection, names: Iterable[str]) -> None:
    chosen = terms.c.id.in_([*map(id_of_name, names)])
    connection.execute(terms.update().where(chosen).values(watched=False, tracked=False))


def _mark_own_accounts(connection: Connection, term: int, definition: str) -> None:
    flag, left_out = int(LeftOut.own_account), verdicts.c.left_out
    own = sql.select(posts.c.number).where(posts.c.author_key.in_(own_accounts(definition)))
    change = verdicts.update().where(verdicts.c.term == term)
    marked = left_out.in_([value for value in range(2 * max(LeftOut)) if value & flag])
    connection.execute(change.where(marked).values(left_out=left_out - flag))
    connection.execute(change.where(verdicts.c.post.in_(own)).values(left_out=left_out + flag))
    connection.execute(terms.update().where(terms.c.id == term).values(changed_ms=1))


def names_of(connection: Connection, ids: Collection[int]) -> dict[int, str]:
    found = connection.execute(sql.select(terms.c.id, terms.c.name).where(terms.c.id.in_(ids)))
    return {row.id: row.name for row in found}


def find_terms(connection: Connection, names: Iterable[str]) -> dict[int, str]:
    """Each by its name or a spelling, in any case."""
    tracked, found = tracked_terms(connection), {}
    for name in names:
        ids = [id_of_name(name), id_of_name(tracked.called(name) or name)]
        known = names_of(connection, ids) | ({ids[0]: ALL_POSTS} if name == ALL_POSTS else {})
        if (term := next((term for term in ids if term in known), None)) is None:
            listed = ", ".join([*listed_terms(connection).values()][:20])
            raise BadQuery(f"the store has no term {name!r}. It has: {listed}")
        found[NO_TERM if name == ALL_POSTS else term] = known[term]
    return found


def listed_terms(connection: Connection) -> dict[int, str]:
    """Those that are or were tracked; else the names that posts are about; else ALL_POSTS."""
    has_posts = sql.exists().where(verdicts.c.term == terms.c.id)
    query = sql.select(terms.c.id, terms.c.name).where(terms.c.id != NO_TERM).limit(MOST_TERMS)
    query = query.order_by(terms.c.tracked.desc(), terms.c.position, terms.c.name)
    was_tracked = (terms.c.version > 0) | terms.c.has_windows
    for wanted in (terms.c.tracked | (was_tracked & has_posts), has_posts):
        if found := {row.id: row.name for row in connection.execute(query.where(wanted))}:
            return found
    return {NO_TERM: ALL_POSTS}


def spellings_of(connection: Connection, ids: Collection[int]) -> Terms:
    """To find the terms in a text, whether or not they are still tracked."""
    query = sql.select(terms.c.name, terms.c.definition).where(terms.c.id.in_(ids))
    rows = connection.execute(query.where(terms.c.id != NO_TERM).order_by(terms.c.id))
    listing = (row.definition or _as_spelling(row.name) for row in rows)
    return _parsed(",".join(listing))


def _as_spelling(name: str) -> str:
    return name.replace(",", " ").replace("|", " ").lstrip("- ")
