"""Finding alerts where counts have changed, and keeping those that the topic has."""

import uuid
from collections.abc import Collection, Iterator
from dataclasses import replace

import msgspec
import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection, func

from moodstream.analysis import spreading
from moodstream.analysis.alarm import CALM_MS, SPREADING_SPAN, Alarm, Episode
from moodstream.analysis.baseline import LONGEST_MS
from moodstream.analysis.series import DAY, FINE_MS, HOUR, MINUTE, WEEK, Series
from moodstream.feeds.posts import to_json
from moodstream.records.scored import key_of
from moodstream.records.trends import Alert, Example, milliseconds
from moodstream.store.database import Store, get_state, insert, now_ms, set_state, upsert
from moodstream.store.filters import Filter
from moodstream.store.schema import alerts, hours, posts, terms, tombstones, verdicts

FOREVER = 2**43
# Of changed counts, so much is searched at once. It bounds the memory.
AT_ONCE_MS = 13 * WEEK
COMPLAINT_CHARS = 500
_FIGURES = msgspec.json.Decoder(Alert)
_REASONS = msgspec.json.Decoder(tuple[list[str], list[Example]])


def find_alerts(
    store: Store, chosen: Collection[int] | None = None, until_ms: int = FOREVER, since_ms: int = 0
) -> set[int]:
    """Brings the terms' alerts up to date. Changes before `since_ms` are left for another time.

    Returns the terms that another process took over.
    """
    changed = terms.c.changed_ms.is_not(None) | terms.c.searching_ms.is_not(None)
    query = sql.select(terms.c.id).where(changed)
    with store.reading() as connection:
        due = connection.scalars(query if chosen is None else query.where(terms.c.id.in_(chosen)))
        waiting = due.all()
    return {term for term in waiting if not _search(store, term, since_ms, until_ms)}


def _search(store: Store, term: int, since_ms: int, until_ms: int) -> bool:
    me, own = uuid.uuid4().hex, terms.update().where(terms.c.id == term)
    with store.writing() as connection:
        row = connection.execute(terms.select().where(terms.c.id == term)).one()
        if (start := min(filter(None, (row.changed_ms, row.searching_ms)), default=None)) is None:
            return True
        older, start = start if start < since_ms else None, max(start, since_ms)
        connection.execute(own.values(changed_ms=older, searching_ms=start, searcher=me))
    while True:
        with store.reading() as connection:
            step = get_state(connection, "window_ms", MINUTE)
            step = step if MINUTE % step == 0 else MINUTE
            start, until_ms = start // step * step, until_ms // step * step
            first = _next_post(connection, term, start) or start
            end = max(min((first + AT_ONCE_MS) // HOUR * HOUR, until_ms), start)
            fine = _counts(connection, term, (start - FINE_MS) // HOUR * HOUR, end, step)
            episodes = _judged(connection, row, fine, start, end, step)
            following = _next_post(connection, term, end)
        with store.writing() as connection:
            left = following and max(end, 1)
            if not connection.execute(
                own.where(terms.c.searcher == me), {"searching_ms": left}
            ).rowcount:
                return False
            _save(connection, term, start, end if following else FOREVER, fine, episodes)
        if not following or end >= until_ms:
            return True
        start = end


def _next_post(connection: Connection, term: int, since_ms: int) -> int | None:
    times = verdicts.c.time_ms
    wanted = Filter(terms=[term], counted=True, since_ms=since_ms)
    # For each label apart, so that each is one step in the index.
    firsts = (
        connection.scalar(
            sql.select(func.min(times)).where(
                *replace(wanted, labels=[label]).conditions(connection)
            )
        )
        for label in get_state(connection, "labels", [])
    )
    return min(filter(None, firsts), default=None)


def _counts(connection: Connection, term: int, start: int, end: int, step: int) -> np.ndarray:
    """[steps, 5]: each one's start, and then as a Series counts."""
    wanted = Filter(terms=[term], counted=True, since_ms=start, until_ms=end)
    number = verdicts.c.time_ms // sql.literal_column(str(step), sql.Integer)
    by_label = (func.count().filter(verdicts.c.label == name) for name in ("negative", "positive"))
    query = sql.select(
        number * step, func.count(), *by_label, func.coalesce(func.sum(verdicts.c.score), 0)
    )
    query = query.where(*wanted.conditions(connection)).group_by(number).order_by(number)
    return np.array([*map(tuple, connection.execute(query))], float).reshape(-1, 5)


def _judged(
    connection: Connection, term: sql.Row, fine: np.ndarray, start: int, end: int, step: int
) -> list[Episode]:
    known = []
    past = (alerts.c.term == term.id) & ~alerts.c.published & (alerts.c.end_ms <= start)
    query = alerts.select().where(past, alerts.c.last_ms > start - LONGEST_MS - 4 * WEEK)
    for row in connection.execute(query.order_by(alerts.c.end_ms)):
        alert = _FIGURES.decode(row.figures)
        known.append(Episode(alert, row.since_ms, row.end_ms, min(row.last_ms, start)))
    if not (first := _next_post(connection, term.id, 0)) or not len(fine):
        return known
    boundary = (start - FINE_MS) // HOUR * HOUR
    older = sql.select(*hours.c["start_ms", "posts", "negative", "positive", "total"])
    older = older.where(hours.c.term == term.id, hours.c.start_ms < boundary)
    older = older.where(hours.c.start_ms >= start - LONGEST_MS - 5 * WEEK).order_by(
        hours.c.start_ms
    )
    coarse = np.array([*map(tuple, connection.execute(older))], float).reshape(-1, 5)
    ends = np.concatenate([coarse[:, 0] + HOUR, fine[:, 0] + step]).astype(np.int64)
    series = Series(ends, np.concatenate([coarse, fine])[:, 1:])
    # Where posts keep no words, a term that is watched again has a gap that cannot be filled.
    resumed = [term.resumed_ms] if term.resumed_ms and get_state(connection, "wordless") else []
    later = [
        time for time in (*get_state(connection, "models", {}).values(), *resumed) if time > first
    ]
    alarm = Alarm(
        term.name, series, step, [time // step * step for time in (first, *sorted(later))], known
    )
    has_enough = series.between(ends - SPREADING_SPAN - HOUR, ends)[ends > start, 1].max(initial=0)
    found = (
        _spreading(connection, term.id, start, end) if has_enough >= spreading.FEWEST_POSTS else []
    )
    alarm.judge(start, end, {(time // step + 1) * step for time in found})
    return alarm.episodes


def _spreading(connection: Connection, term: int, start: int, end: int) -> Iterator[int]:
    wanted = Filter(terms=[term], labels=["negative"], counted=True, since_ms=0)
    text = func.substr(func.coalesce(posts.c.text, posts.c.media_text), 1, COMPLAINT_CHARS)
    time, size = verdicts.c.time_ms, spreading.USUAL_POSTS
    query = sql.select(time, posts.c.key, posts.c.copy_key, text)
    query = query.join_from(verdicts, posts, posts.c.number == verdicts.c.post)
    query = query.where(*wanted.conditions(connection), text.is_not(None))
    if not connection.execute(query.where(time >= start, time < end).limit(1)).first():
        return
    earlier = query.where(time < start).order_by(time.desc()).limit(2 * size)
    rows = [*map(tuple, connection.execute(earlier))]
    new = connection.execute(query.where(time >= start, time < end).order_by(time))
    for part in new.partitions(10 * size):
        rows = sorted([*rows, *map(tuple, part)])
        originals = [*{row[2]: row for row in reversed(rows)}.values()]
        originals.sort()
        times = np.array([row[0] for row in originals])
        found = times[spreading.spreading_at(times, [row[3] for row in originals])]
        yield from found[found >= part[0][0]].tolist()
        rows = rows[-2 * size :]


def _save(
    connection: Connection,
    term: int,
    start: int,
    end: int,
    fine: np.ndarray,
    episodes: list[Episode],
) -> None:
    first = start // HOUR * HOUR
    stale = hours.c.term == term, hours.c.start_ms >= first, hours.c.start_ms < end
    connection.execute(hours.delete().where(*stale))
    fine = fine[fine[:, 0] >= first]
    starts, places = np.unique(fine[:, 0] // HOUR * HOUR, return_index=True)
    sums = np.add.reduceat(fine[:, 1:], places) if len(fine) else fine[:, 1:]
    rows = [
        {"term": term, "start_ms": int(time), "total": total}
        | {"posts": int(count), "negative": int(negative), "positive": int(positive)}
        for time, (count, negative, positive, total) in zip(starts, sums.tolist(), strict=True)
    ]
    insert(connection, hours, rows)
    found = (alerts.c.term == term) & ~alerts.c.published
    connection.execute(alerts.delete().where(found, alerts.c.end_ms > start))
    for episode in episodes:
        if episode.raised > start:
            set_state(connection, alerts=now_ms())
            upsert(connection, alerts, [_row(term, episode.alert, False, now_ms(), episode.last)])
        elif episode.last > start - WEEK:
            same = alerts.c.start_ms == milliseconds(episode.alert.start)
            connection.execute(alerts.update().where(found, same).values(last_ms=episode.last))


def _row(term: int, alert: Alert, published: bool, written_ms: int, last_ms: int) -> dict:
    return {
        "term": term,
        "start_ms": milliseconds(alert.start),
        "published": published,
        "since_ms": milliseconds(alert.since or alert.start),
        "end_ms": milliseconds(alert.end),
        "last_ms": last_ms,
        "written_ms": written_ms,
        "figures": to_json(msgspec.structs.replace(alert, phrases=[], examples=[])).decode(),
        "reasons": None,
    }


def keep_published(connection: Connection, term: int, alert: Alert, written_ms: int) -> None:
    row = _row(term, alert, True, written_ms, milliseconds(alert.end))
    if not has_erased_words(connection, alert):
        row["reasons"] = to_json([alert.phrases, alert.examples]).decode()
    upsert(connection, alerts, [row])


def has_erased_words(connection: Connection, alert: Alert) -> bool:
    """Whether its phrases or examples may come from a post that was deleted."""
    time, since = tombstones.c.time_ms, milliseconds(alert.since or alert.start)
    during = (time >= since) & (time < milliseconds(alert.end))
    shown = tombstones.c.key.in_([key_of(example.id) for example in alert.examples])
    return any(connection.scalar(sql.select(sql.exists().where(test))) for test in (during, shown))


class Kept(msgspec.Struct):
    term: int
    alert: Alert
    last_ms: int
    published: bool
    has_reasons: bool

    @property
    def is_open(self) -> bool:
        since, end = (
            milliseconds(at) for at in (self.alert.since or self.alert.start, self.alert.end)
        )
        return Episode(self.alert, since, end, self.last_ms).is_open(now_ms())


def kept_alerts(connection: Connection, wanted: Filter) -> list[Kept]:
    """Of its terms, raised within its times, in order. What was published stands for its crisis."""
    query = sql.select(alerts, terms.c.name).outerjoin(terms, terms.c.id == alerts.c.term)
    if wanted.terms:
        query = query.where(alerts.c.term.in_(wanted.terms))
    since, until = wanted.since_ms or 0, wanted.until_ms or FOREVER
    query = query.where(alerts.c.last_ms >= since - 5 * WEEK, alerts.c.since_ms < until + DAY)
    kept: dict[tuple[int, str], list[Kept]] = {}
    for row in connection.execute(query.order_by(alerts.c.published.desc(), alerts.c.start_ms)):
        alert = _FIGURES.decode(row.figures)
        if row.reasons:
            alert.phrases, alert.examples = _REASONS.decode(row.reasons)
        others = kept.setdefault((row.term, alert.direction), [])
        same = None if row.published else _same_crisis(others, row)
        if same:
            same.last_ms = max(same.last_ms, row.last_ms)
            continue
        if not row.published:
            alert.term = row.name
        others.append(Kept(row.term, alert, row.last_ms, row.published, row.reasons is not None))
    found = (one for several in kept.values() for one in several)
    within = (one for one in found if since <= milliseconds(one.alert.start) < until)
    return sorted(within, key=lambda one: (one.alert.start, one.alert.term))


def _same_crisis(others: list[Kept], row: sql.Row) -> Kept | None:
    """Late posts can move the moment at which a crisis is found."""
    first = max(row.since_ms, row.end_ms - 2 * DAY) - CALM_MS
    published = (other for other in others if other.published)
    return next(
        (p for p in published if first <= milliseconds(p.alert.end) <= row.last_ms + CALM_MS), None
    )


def keep_reasons(connection: Connection, kept: Kept, erasures: int) -> None:
    """Unless posts have been erased since the count of `erasures` was read."""
    if get_state(connection, "erasures", 0) == erasures:
        same = alerts.c.term == kept.term, alerts.c.start_ms == milliseconds(kept.alert.start)
        reasons = to_json([kept.alert.phrases, kept.alert.examples]).decode()
        change = alerts.update().where(*same, alerts.c.published == kept.published)
        connection.execute(change.values(reasons=reasons))
