"""Giving stored posts their language, where their feed has named none."""

import sqlalchemy as sql

from moodstream.analysis.copies import ADDRESS
from moodstream.store.database import Store, get_state, set_state
from moodstream.store.schema import posts
from moodstream.store.writing import whole_text

AT_ONCE, MOST_CHARS = 1000, 300


def detect_languages(store: Store) -> int:
    """Of the next few posts. Returns how many it has passed."""
    with store.reading() as connection:
        query = sql.select(*posts.c["number", "text", "media_text", "lang"]).order_by(
            posts.c.number
        )
        query = query.where(posts.c.number > get_state(connection, "languages", 0))
        rows = connection.execute(query.limit(AT_ONCE)).mappings().all()
    if not rows:
        return 0
    found = [
        {"post": row["number"], "lang": language}
        for row in rows
        if not row["lang"] and (language := language_of(whole_text(row)))
    ]
    with store.writing() as connection:
        if found:
            same = (posts.c.number == sql.bindparam("post")) & ~posts.c.deleted
            connection.execute(posts.update().where(same), found)
        set_state(connection, languages=rows[-1]["number"])
    return len(rows)


def language_of(text: str) -> str | None:
    if not any(map(str.isalpha, text := ADDRESS.sub("", text[:MOST_CHARS]))):
        return None
    import py3langid  # it takes a second to load

    return str(py3langid.classify(text)[0])
