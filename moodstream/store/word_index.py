"""The index of posts' words: FTS5 in SQLite, and a tsvector in PostgreSQL.

Both are given words that are already split and folded, so both find the same posts.
"""

from collections.abc import Collection, Mapping
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql import TSQUERY

from moodstream.analysis.copies import words_of
from moodstream.store.database import insert, is_sqlite
from moodstream.store.query import Phrase, Query

# PostgreSQL counts no further.
MOST_WORDS = 16_383
words = sql.table("words", sql.column("rowid"), sql.column("tokens"))


def add(connection: Connection, texts: Mapping[int, str]) -> None:
    def entry(text: str) -> str:
        found = words_of(text)[:MOST_WORDS]
        if in_sqlite:
            return " ".join(found)
        return " ".join(f"'{word}':{at}" for at, word in enumerate(found, start=1))

    in_sqlite = is_sqlite(connection)
    insert(connection, words, [{"rowid": at, "tokens": entry(text)} for at, text in texts.items()])


def remove(connection: Connection, numbers: Collection[int]) -> None:
    connection.execute(words.delete().where(words.c.rowid.in_(numbers)))


def matching(connection: Connection, query: Query) -> sql.Select[Any]:
    """The numbers of the posts. The query has no NOT."""
    if is_sqlite(connection):
        return sql.select(words.c.rowid).where(words.c.tokens.op("MATCH")(_for_sqlite(query)))
    wanted = sql.cast(_for_postgresql(query), TSQUERY)
    return sql.select(words.c.rowid).where(words.c.tokens.op("@@")(wanted))


def merge_some(connection: Connection, *, starting: bool) -> bool:
    """FTS5 keeps a removed post's words until its segments are merged. True once they all are."""
    before = connection.scalar(sql.select(sql.func.total_changes()))
    pages = -2000 if starting else 2000
    connection.exec_driver_sql(f"INSERT INTO words (words, rank) VALUES ('merge', {pages})")
    return connection.scalar(sql.select(sql.func.total_changes() - before)) in (0, 1)


def _for_sqlite(query: Query) -> str:
    if isinstance(query, Phrase):
        return f'"{" ".join(query.words)}"{"*" if query.is_prefix else ""}'
    return f"({f' {query.operator} '.join(map(_for_sqlite, query.parts))})"


def _for_postgresql(query: Query) -> str:
    if isinstance(query, Phrase):
        return " <-> ".join(f"'{word}'" for word in query.words) + (":*" if query.is_prefix else "")
    joint = " & " if query.operator == "AND" else " | "
    return f"({joint.join(map(_for_postgresql, query.parts))})"
