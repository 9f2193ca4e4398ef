"""Writing and removing verdicts, with all that follows from a change of counts."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from moodstream.feeds.tags import TAG_COLUMNS, TAG_HEADS
from moodstream.records.scored import LABELS, SCORE_OF, UNDATED, Verdict
from moodstream.store import schema
from moodstream.store.database import get_state, insert, now_ms, set_state
from moodstream.store.schema import NO_REACH, NO_TERM, LeftOut, corrections, terms, verdicts
from moodstream.store.terms import ALL_POSTS, id_of_name, own_accounts

# A post that is published this long after it was written is a backfill, and raises no alert.
NEWS_MS = 2 * 3_600_000
PostRow = Mapping[str, Any]
_FEELINGS = [(name, 1 << at, tag.threshold) for at, (name, tag) in enumerate(TAG_COLUMNS.items())]


def feelings_of(tags: Mapping[str, float]) -> int | None:
    if not tags:
        return None
    return sum(bit for name, bit, threshold in _FEELINGS if tags.get(name, 0) >= threshold)


class Changes:
    """Where counts have changed in one transaction. Alerts and windows are then sought there."""

    def __init__(self, connection: Connection, *, live: bool = False) -> None:
        """Only `live` changes have their windows written to the topic again."""
        self._connection, self._live, self._any = connection, live, False
        self._earliest: dict[int, int] = {}
        self._seconds: dict[tuple[int, int, bool], int] = {}

    def note(self, term: int, time_ms: int, published_ms: int = 0) -> None:
        self._any = True
        if time_ms == UNDATED:
            return
        if time_ms < self._earliest.get(term, time_ms + 1):
            self._earliest[term] = time_ms
        if self._live and term != NO_TERM:
            key = term, time_ms // 1000 * 1000, 0 <= published_ms - time_ms <= NEWS_MS
            self._seconds[key] = max(published_ms, self._seconds.get(key, 0))

    def note_posts(self, numbers: Collection[int]) -> None:
        query = sql.select(verdicts.c.term, verdicts.c.time_ms).where(verdicts.c.post.in_(numbers))
        for term, time_ms in self._connection.execute(query):
            self.note(term, time_ms)

    def save(self) -> None:
        if self._any:
            set_state(self._connection, revision=get_state(self._connection, "revision", 0) + 1)
        if not self._earliest:
            return
        connection, changed = self._connection, terms.c.changed_ms
        time = sql.bindparam("time", type_=sql.BigInteger)
        connection.execute(
            terms.update()
            .where(terms.c.id == sql.bindparam("term"), changed.is_(None) | (changed > time))
            .values(changed_ms=time),
            [{"term": term, "time": time_ms} for term, time_ms in self._earliest.items()],
        )
        if self._seconds:
            wanted = {*connection.scalars(sql.select(terms.c.id).where(terms.c.has_windows))}
            stored = {"stored_ms": now_ms()}
            rows = [
                {"term": term, "time_ms": second, "is_news": is_news, "published_ms": ms} | stored
                for (term, second, is_news), ms in self._seconds.items()
                if term in wanted
            ]
            insert(connection, schema.changes, rows)


def add_verdicts(
    connection: Connection,
    judged: Sequence[tuple[PostRow, Sequence[Verdict]]],
    changes: Changes,
    *,
    arriving: bool = False,
) -> None:
    """For posts that have none. Corrections apply, so they outlast an edit and a new model."""
    if not judged:
        return
    names = {id_of_name(v.term): v.term for _, found in reversed(judged) for v in found}
    definitions = _definitions(connection, names | {NO_TERM: ALL_POSTS})
    corrected = _corrections(connection, [post["key"] for post, _ in judged])
    rows, threshold = [], TAG_HEADS["promotion"].threshold
    for post, found in judged:
        by_term = {id_of_name(term): (label, score) for term, label, score in found}
        left_out = LeftOut.repeat.value * post["is_repeat"]
        left_out += LeftOut.promotion.value * ((post["promotion"] or 0) >= threshold)
        time_ms, reach = post["time_ms"], post["reach"]
        for term, (label, score) in (by_term or {NO_TERM: (post["label"], post["score"])}).items():
            is_own = term != NO_TERM and post["author_key"] in own_accounts(definitions[term])
            row = {
                "post": post["number"],
                "term": term,
                "time_ms": time_ms,
                "label": label,
                "score": score,
                "feelings": post["feelings"],
                "reach": NO_REACH if reach is None else reach,
                "left_out": left_out + LeftOut.own_account.value * is_own,
                "model_label": None,
                "model_score": None,
            }
            if (post["key"], term) in corrected:
                _overrule(row, corrected[post["key"], term])
            rows.append(row)
            changes.note(term, time_ms, post["published_ms"] if arriving else 0)
    insert(connection, verdicts, rows)
    labels = {row["label"] for row in rows}
    labels |= {*LABELS} if labels <= {*LABELS} else set()
    if not labels <= {*(known := get_state(connection, "labels", []))}:
        set_state(connection, labels=sorted(labels.union(known)))


def remove_verdicts(connection: Connection, numbers: Collection[int], changes: Changes) -> None:
    changes.note_posts(numbers)
    connection.execute(verdicts.delete().where(verdicts.c.post.in_(numbers)))


def model_verdicts(connection: Connection, numbers: Collection[int]) -> dict[int, list[Verdict]]:
    """Of each post, as they were before any correction."""
    found: dict[int, list[Verdict]] = {number: [] for number in numbers}
    query = sql.select(verdicts, terms.c.name).join(terms, terms.c.id == verdicts.c.term)
    for row in connection.execute(query.where(verdicts.c.post.in_(numbers))):
        if row.term != NO_TERM:
            own = (row.model_label, row.model_score) if row.model_label else (row.label, row.score)
            found[row.post].append(Verdict(row.name, *own))
    return found


def replace_verdicts(
    connection: Connection, new: Mapping[int, Sequence[Verdict]], changes: Changes
) -> None:
    """Posts that have been edited or dropped meanwhile are passed over."""
    rows = connection.execute(schema.posts.select().where(schema.posts.c.number.in_(new)))
    judged: list[Any] = [(post, new[post["number"]]) for post in rows.mappings()]
    remove_verdicts(connection, new, changes)
    add_verdicts(connection, judged, changes)


def _overrule(row: dict[str, Any], label: str | None) -> None:
    row["model_label"], row["model_score"] = row["label"], row["score"]
    if label is None:
        row["left_out"] |= LeftOut.irrelevant.value
    else:
        row["label"], row["score"] = label, SCORE_OF.get(label)
        row["left_out"] &= ~LeftOut.promotion.value  # a person has read an opinion in it


def _definitions(connection: Connection, names: Mapping[int, str]) -> dict[int, str]:
    """A name that is new becomes a term."""
    query = sql.select(terms.c.id, sql.func.coalesce(terms.c.definition, terms.c.name))
    known = {term: text for term, text in connection.execute(query.where(terms.c.id.in_(names)))}  # noqa: C416
    new = {term: name for term, name in names.items() if term not in known}
    insert(connection, terms, [{"id": term, "name": name} for term, name in new.items()])
    return known | new


def _corrections(connection: Connection, keys: list[int]) -> dict[tuple[int, int], str | None]:
    if not connection.scalar(sql.select(sql.exists().select_from(corrections))):
        return {}
    found = connection.execute(corrections.select().where(corrections.c.key.in_(keys)))
    return {(key, term): label for key, term, label in found}
