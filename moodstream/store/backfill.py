"""Which stored posts lack a verdict on a term, or have one that its spellings no longer give."""

import json
from typing import Any, NamedTuple

import sqlalchemy as sql
from sqlalchemy import Connection

from moodstream.feeds.terms import Terms
from moodstream.records.scored import Verdict
from moodstream.store.database import get_state, now_ms, set_state
from moodstream.store.schema import posts, terms
from moodstream.store.terms import id_of_name, tracked_terms
from moodstream.store.verdicts import Changes, model_verdicts, replace_verdicts
from moodstream.store.writing import whole_text

AT_ONCE = 1000


class Outdated(NamedTuple):
    post: Any  # its row
    kept: list[Verdict]
    missing: list[str]


class Batch(NamedTuple):
    terms: Terms
    version: int
    outdated: list[Outdated]
    progress: dict[str, int]
    checked: int


def about_of(post: Any) -> list[str]:
    return json.loads(post["about"] or "[]")


def next_batch(connection: Connection) -> Batch | None:
    """New posts first, which a worker may have scored under older terms; then back in time."""
    tracked, version = tracked_terms(connection), get_state(connection, "terms_version", 0)
    if not tracked:
        return None
    before = get_state(connection, "past_before", 0)
    after = max(get_state(connection, "checked_until", 0), before - 1)
    query = posts.select().limit(AT_ONCE)
    new = query.where(posts.c.number > after).order_by(posts.c.number)
    rows, progress = [*connection.execute(new).mappings()], {}
    progress["checked_until"] = rows[-1]["number"] if rows else after
    if before > 1:
        past = query.where(posts.c.number < before).order_by(posts.c.number.desc())
        older = connection.execute(past).mappings().all()
        progress["past_before"] = older[-1]["number"] if len(older) == AT_ONCE else 0
        progress["past_stored_ms"] = older[-1]["stored_ms"] if older else 0
        rows += older
    elif not rows:
        return None
    listed = sql.select(terms.c.id, terms.c.version).where(terms.c.tracked)
    versions = {row.id: row.version for row in connection.execute(listed)}
    open_rows = [row for row in rows if row["terms_version"] < version]
    judged = model_verdicts(connection, [row["number"] for row in open_rows])
    found = (_outdated(row, judged[row["number"]], tracked, versions) for row in open_rows)
    return Batch(tracked, version, [*filter(None, found)], progress, len(rows))


def _outdated(
    post: Any, own: list[Verdict], tracked: Terms, versions: dict[int, int]
) -> Outdated | None:
    def is_open(name: str) -> bool:
        return versions.get(id_of_name(name), 0) > post["terms_version"]

    text, about = whole_text(post), about_of(post)
    named = [*tracked.found_in(text), *filter(None, map(tracked.called, about))]
    ids, known = {*map(id_of_name, named)}, {id_of_name(verdict.term) for verdict in own}
    # Where words are missing, a name may stand in them.
    can_tell = post["is_whole"] and bool(text)
    kept = [v for v in own if id_of_name(v.term) in ids or not (can_tell and is_open(v.term))]
    missing = [
        name for name in dict.fromkeys(named) if id_of_name(name) not in known and is_open(name)
    ]
    return Outdated(post, kept, missing) if missing or len(kept) < len(own) else None


def finish(connection: Connection, batch: Batch, judged: dict[int, list[Verdict]]) -> None:
    if get_state(connection, "terms_version", 0) != batch.version:
        return  # the search has begun again
    replace_verdicts(connection, judged, changes := Changes(connection, live=True))
    changes.save()
    set_state(connection, **batch.progress)
    if not get_state(connection, "past_before", 0):
        set_state(connection, filled_version=batch.version)


def unfilled_terms(connection: Connection, reach_ms: int) -> set[int]:
    """Those whose posts of that much of the past are not all found yet."""
    if get_state(connection, "past_before", 0) <= 1:
        return set()
    if get_state(connection, "past_stored_ms", now_ms()) < now_ms() - reach_ms:
        return set()
    is_new = terms.c.version > get_state(connection, "filled_version", 0)
    return {*connection.scalars(sql.select(terms.c.id).where(is_new, terms.c.tracked))}
