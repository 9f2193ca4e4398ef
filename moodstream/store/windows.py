"""Windows: which have changed, and what `sentiment-trends` has of them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import msgspec
import sqlalchemy as sql
from sqlalchemy import Connection

from moodstream.analysis.tally import Tally
from moodstream.feeds.posts import to_json
from moodstream.records.trends import TrendWindow, milliseconds, moment
from moodstream.store.counts import tallies_between
from moodstream.store.database import get_state, now_ms, set_state, upsert
from moodstream.store.erasing import in_parts
from moodstream.store.filters import Filter
from moodstream.store.schema import changes, terms, verdicts, windows
from moodstream.store.terms import id_of_name, listed_terms, names_of

MOST_OLD_CHANGES = 5000
_DECODER = msgspec.json.Decoder(TrendWindow)


class Due(NamedTuple):
    """The changes in one term's window."""

    term: int
    start_ms: int
    ids: list[int]
    is_news: bool


def due_windows(
    connection: Connection, width: int, grace: int, settled_ms: int, held: Collection[int] = ()
) -> list[Due]:
    """Those that have ended and are quiet. All that was published before `settled_ms` is stored."""
    ended = (settled_ms - grace) // width * width
    query = changes.select().where(changes.c.time_ms < ended, changes.c.term.not_in(held))
    old = query.where(~changes.c.is_news).order_by(changes.c.id.desc()).limit(MOST_OLD_CHANGES)
    by_window = defaultdict(list)
    for row in (*connection.execute(query.where(changes.c.is_news)), *connection.execute(old)):
        by_window[row.time_ms // width * width, row.term].append(row)
    quiet = now_ms() - grace
    return [
        Due(term, start, [row.id for row in rows], any(row.is_news for row in rows))
        for (start, term), rows in sorted(by_window.items())
        if all(row.published_ms <= settled_ms and row.stored_ms <= quiet for row in rows)
    ]


def outdated_windows(connection: Connection, due: Sequence[Due], width: int) -> list[TrendWindow]:
    """The records of those whose count is not the one on the topic."""
    by_start, records = defaultdict(list), []
    for window in due:
        by_start[window.start_ms].append(window.term)
    names = names_of(connection, {window.term for window in due})
    complete, dropped = (get_state(connection, name, 0) for name in ("complete_ms", "dropped_ms"))
    for start, ids in by_start.items():
        (counted,) = tallies_between(connection, Filter(terms=ids), [start, start + width])
        same = windows.c.term.in_(ids) & (windows.c.start_ms == start)
        published = {row.term: row for row in connection.execute(windows.select().where(same))}
        for term in ids:
            record = window_of(names[term], start, width, counted[term])
            if (row := published.get(term)) is None:
                records += [record] if record.posts else []
                continue
            old = _DECODER.decode(row.record)
            # The store may lack posts from back then, and must not put a part for the whole.
            is_part = (row.written_ms < complete or start <= dropped) and record.posts < old.posts
            if not is_part and _figures(old) != _figures(record):
                records.append(record)
    return records


def window_of(term: str, start_ms: int, width: int, tally: Tally) -> TrendWindow:
    return TrendWindow(
        term=term,
        start=moment(start_ms),
        end=moment(start_ms + width),
        posts=tally.posts,
        labels=tally.labels,
        mean_score=tally.mean_score,
    )


def _figures(window: TrendWindow) -> object:
    return {label: n for label, n in window.labels.items() if n}, window.mean_score


def terms_without_news(connection: Connection) -> list[int]:
    """Of those whose counts have changed."""
    news = sql.select(changes.c.term).where(changes.c.is_news)
    query = sql.select(terms.c.id).where(terms.c.changed_ms.is_not(None), terms.c.id.not_in(news))
    return [*connection.scalars(query.where(terms.c.id.in_(listed_terms(connection))))]


def forget_changes(connection: Connection, due: Sequence[Due]) -> None:
    for ids in in_parts([change for window in due for change in window.ids]):
        connection.execute(changes.delete().where(changes.c.id.in_(ids)))


def keep_windows(connection: Connection, written: Sequence[tuple[TrendWindow, int]]) -> None:
    latest = {
        (id_of_name(found.term), milliseconds(found.start)): (found, ms) for found, ms in written
    }
    if not latest:
        return
    last = get_state(connection, "windows", 0)
    rows = [
        {"term": term, "start_ms": start, "number": number, "written_ms": ms}
        | {"record": to_json(found).decode()}
        for number, ((term, start), (found, ms)) in enumerate(latest.items(), start=last + 1)
    ]
    upsert(connection, windows, rows)
    set_state(connection, windows=last + len(rows))


def published_windows(
    connection: Connection, after: int | None, most: int | None
) -> tuple[Iterator[TrendWindow], int]:
    """Those that came after a position, or else the `most` latest; and the next position."""
    last = get_state(connection, "windows", 0)
    query = sql.select(windows.c.record).where(
        windows.c.number > (after or 0), windows.c.number <= last
    )
    if after is None and most:
        width, newest = get_state(connection, "window_ms", 60_000), sql.func.max(windows.c.start_ms)
        query = query.where(
            windows.c.start_ms > sql.select(newest).scalar_subquery() - most * width
        )
    found = connection.scalars(query.order_by(windows.c.number))
    return map(_DECODER.decode, found), last


def counted_windows(connection: Connection, most: int | None) -> Iterator[TrendWindow]:
    """Of imported posts, which no worker publishes. All that have posts, or the `most` latest."""
    names, width = listed_terms(connection), get_state(connection, "window_ms", 60_000)
    number = verdicts.c.time_ms // sql.literal_column(str(width), sql.Integer)
    wanted = Filter(terms=[*names], counted=True, since_ms=0)
    query = (
        sql.select(number).where(*wanted.conditions(connection)).distinct().order_by(number.desc())
    )
    for start in sorted(at * width for at in connection.scalars(query.limit(most))):
        (counted,) = tallies_between(connection, wanted, [start, start + width])
        yield from (window_of(names[term], start, width, tally) for term, tally in counted.items())
