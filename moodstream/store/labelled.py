"""Corrections as labelled posts, for `evaluate` and `train`."""

from collections.abc import Iterable, Iterator
from typing import Any

import sqlalchemy as sql
from msgspec.structs import asdict
from sqlalchemy import Connection

from moodstream.feeds.posts import PEER_FIELDS
from moodstream.feeds.unicode import readable
from moodstream.records.scored import key_of
from moodstream.store.schema import NO_TERM, posts, verdicts
from moodstream.store.search import Mention, mentions_of
from moodstream.store.terms import id_of_name, spellings_of
from moodstream.store.writing import whole_text

LABELLED_FIELDS = ["id", "text", "lang", "label", "targets", *PEER_FIELDS]
NEIGHBOURS = 10  # on each side in time


def labelled(connection: Connection, rows: Iterable[Mention]) -> Iterator[dict[str, Any]]:
    """Only what a person said is a post's label."""
    found: dict[str, dict[str, Any]] = {}
    taken = set[int]()
    for row in rows:
        if row.left_out == "irrelevant" or not (text := _text(row)):
            continue
        new = dict.fromkeys(LABELLED_FIELDS) | {"id": row.id, "text": text, "lang": row.lang}
        post = found.setdefault(row.id, new)
        # A target is the name as the text spells it. A post that lacks it is judged as a whole.
        if spelt := _spelling(connection, row):
            post["targets"] = [*(post["targets"] or ()), {"term": spelt, "label": row.label}]
        else:
            post["label"] = row.label
        if post is new and (peer := _peer(connection, row, taken)):
            values = _text(peer), _spelling(connection, peer), peer.label
            post |= zip(PEER_FIELDS, values, strict=True)
    return iter(found.values())


def _peer(connection: Connection, row: Mention, taken: set[int]) -> Mention | None:
    """An uncorrected post with the verdict that this one had, and the nearest score.

    It is a neighbour in time, so whoever corrected the one has probably read the other.
    """
    term = NO_TERM if row.term is None else id_of_name(row.term)
    own = sql.select(verdicts).join(posts, posts.c.number == verdicts.c.post)
    was = connection.execute(own.where(posts.c.key == key_of(row.id), verdicts.c.term == term))
    if not (old := was.first()) or old.model_label in (None, old.label):
        return None
    time, alike = verdicts.c.time_ms, sql.select(verdicts.c.post, verdicts.c.score)
    alike = alike.where(verdicts.c.term == term, verdicts.c.left_out == 0)
    alike = alike.where(verdicts.c.label == old.model_label, verdicts.c.model_label.is_(None))
    alike = alike.where(verdicts.c.post.not_in(taken)).limit(NEIGHBOURS)
    # By score too, since a file's posts may all have one time.
    place, here = sql.tuple_(time, verdicts.c.score), (old.time_ms, old.model_score or 0)
    later = alike.where(place >= here).order_by(time, verdicts.c.score)
    earlier = alike.where(place < here).order_by(time.desc(), verdicts.c.score.desc())
    near = [*connection.execute(later), *connection.execute(earlier)]
    rows = mentions_of(connection, [number for number, _ in near])
    for number, _ in sorted(near, key=lambda found: abs((found.score or 0) - here[1])):
        if (peer := rows.get((number, term))) and _text(peer):
            taken.add(number)
            return peer
    return None


def _text(row: Mention) -> str:
    return whole_text(asdict(row))


def _spelling(connection: Connection, row: Mention) -> str | None:
    terms, text = spellings_of(connection, [id_of_name(row.term or "")]), readable(_text(row))
    spans = next(iter(terms.spans_in(text).values()), None)
    return text[slice(*spans[0])] if spans else None
