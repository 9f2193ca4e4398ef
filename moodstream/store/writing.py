"""Storing posts. The rows are the same for any order and repetition of arrivals."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import msgspec
import sqlalchemy as sql
from sqlalchemy import Connection

from moodstream.analysis.copies import FEWEST_WORDS_IN_A_COPY, own_words, sketch
from moodstream.records.scored import UNDATED, Removal, ScoredPost, key_of
from moodstream.store import erasing, word_index
from moodstream.store.database import get_state, insert, now_ms, set_state
from moodstream.store.schema import LeftOut, posts, terms, verdicts
from moodstream.store.terms import author_key, id_of_name
from moodstream.store.verdicts import Changes, add_verdicts, feelings_of

BATCH_POSTS = 2000
WEEK_MS = 7 * 86_400_000
# What a post takes on disk, with its indexes and its embedding. PostgreSQL's files do not shrink
# when rows go, so a limit cannot go by their size.
POST_BYTES, VERDICT_BYTES, BYTES_PER_TEXT_BYTE = 800, 250, 3
_LANGUAGE = re.compile(r"\s*(?!und|zxx|art|q[a-t][a-z])([a-z]{2,3})(?![a-z])")
_content = msgspec.msgpack.Encoder().encode

Row = dict[str, Any]


def write(
    connection: Connection,
    records: Sequence[ScoredPost | Removal],
    *,
    live: bool = False,
    searchable: bool = True,
    terms_version: int = 0,
) -> int:
    """Returns how many of the posts were repeats. The store's terms up to `terms_version` count
    as judged."""
    changes = Changes(connection, live=live)
    arrivals = [record for record in records if isinstance(record, ScoredPost)]
    removals = [record for record in records if isinstance(record, Removal)]
    latest, repeats = _latest(arrivals)
    rows = {key: _row(key, post, terms_version) for key, post in latest.items()}
    replaced, groups = [], set[int | None]()
    columns = ("number", "key", "published_ms", "arrival", "digest", "time_ms", "repeat_key")
    for old in connection.execute(sql.select(*posts.c[columns]).where(posts.c.key.in_(rows))).all():
        new = rows[old.key]
        time_ms = _earlier(old.time_ms, new["time_ms"])
        is_later = (new["published_ms"], new["arrival"]) > (old.published_ms, old.arrival)
        if is_later and new["digest"] != old.digest:
            new["time_ms"] = time_ms
            replaced.append(old.number)
            groups.add(old.repeat_key)
            continue
        del rows[old.key]
        repeats += new["digest"] == old.digest
        if is_later:
            values = {name: new[name] for name in ("published_ms", "arrival")}
            connection.execute(posts.update().where(posts.c.number == old.number), values)
        if time_ms != old.time_ms:
            _move(connection, old.number, time_ms, changes)
            groups.add(old.repeat_key)
    erasing.drop_posts(connection, replaced, changes, searchable=searchable)
    groups |= erasing.apply(connection, removals, rows, changes, searchable=searchable)
    if rows:
        _insert(connection, [(row, latest[key]) for key, row in rows.items()], changes, searchable)
    groups.update(row["repeat_key"] for row in rows.values())
    _mark_repeats(connection, [group for group in groups if group is not None], changes)
    changes.save()
    return repeats


def _latest(arrivals: Sequence[ScoredPost]) -> tuple[dict[int, ScoredPost], int]:
    """Each post's latest edit, at its earliest time."""
    latest, repeats = dict[int, ScoredPost](), 0
    for post in arrivals:
        if known := latest.get(key := key_of(post.id)):
            repeats += _digest(post) == _digest(known)
            time_ms = _earlier(known.time_ms, post.time_ms)
            post = max(known, post, key=lambda found: (found.published_ms, found.order))
            post = msgspec.structs.replace(post, time_ms=time_ms)
        latest[key] = post
    return latest, repeats


def _earlier(one: int, other: int) -> int:
    return max(one, other) if UNDATED in (one, other) else min(one, other)


def _digest(post: ScoredPost) -> int:
    content = _content(msgspec.structs.replace(post, published_ms=0, order=0, time_ms=0))
    return key_of(content.decode("latin-1"))


def _row(key: int, post: ScoredPost, terms_version: int) -> Row:
    text = f"{post.text}\n{post.media_text}"
    words = own_words(text)
    copy_key = key_of("\0" + " ".join(words)) if words else None
    author = author_key(post.author) if post.author else None
    repeat_key = None
    if author is not None and len(words) >= FEWEST_WORDS_IN_A_COPY:
        named = sorted(id_of_name(verdict.term) for verdict in post.verdicts)
        repeat_key = key_of(repr((author, sketch(words), named)))
    original_key = copy_key if post.text.startswith("RT @") else None
    language = _LANGUAGE.match((post.lang or "").lower())
    size = BYTES_PER_TEXT_BYTE * len(text.encode()) + len(post.id) + len(post.url or "")
    return {
        "key": key,
        "id": post.id.replace("\0", "\ufffd"),
        "published_ms": post.published_ms,
        "arrival": post.order,
        "digest": _digest(post),
        "time_ms": post.time_ms,
        "bytes": POST_BYTES + VERDICT_BYTES * max(len(post.verdicts), 1) + size,
        "text": post.text or None,
        "media_text": post.media_text or None,
        "is_whole": post.is_whole,
        "has_media": post.has_media,
        "deleted": False,
        "label": post.label,
        "score": post.score,
        "feelings": feelings_of(post.tags),
        "promotion": post.tags.get("promotion"),
        "model": post.model,
        "about": json.dumps(post.about) if post.about else None,
        "terms_version": terms_version,
        "lang": language and language[1],
        "source": post.source,
        "author": post.author,
        "url": post.url,
        "reach": post.reach,
        "source_key": id_of_name(post.source) if post.source else None,
        "author_key": author,
        "copy_key": copy_key,
        "original_key": key_of(post.repost_of) if post.repost_of else original_key,
        "repeat_key": repeat_key,
        "is_repeat": False,
    }


def _insert(
    connection: Connection, new: list[tuple[Row, ScoredPost]], changes: Changes, searchable: bool
) -> None:
    last, stored_ms = get_state(connection, "posts", 0), now_ms()
    models = get_state(connection, "models", {})
    for number, (row, post) in enumerate(new, start=last + 1):
        row["number"], row["stored_ms"] = number, stored_ms
        if post.model and not post.has_media and row["time_ms"] != UNDATED:
            models[post.model] = min(row["time_ms"], models.get(post.model, row["time_ms"]))
    rows = [row for row, _ in new]
    insert(connection, posts, rows)
    size = get_state(connection, "bytes", 0) + sum(row["bytes"] for row in rows)
    set_state(connection, posts=last + len(rows), bytes=size, models=models)
    add_verdicts(connection, [(row, post.verdicts) for row, post in new], changes, arriving=True)
    if watched := {id_of_name(name) for _, post in new for name in post.terms}:
        unknown = terms.c.id.in_(watched) & ~terms.c.has_windows
        connection.execute(terms.update().where(unknown).values(has_windows=True))
    if searchable:
        texts = {row["number"]: whole for row in rows if (whole := whole_text(row))}
        word_index.add(connection, texts)


def whole_text(post: Any) -> str:
    return "\n".join(filter(None, (post["text"], post["media_text"])))


def _move(connection: Connection, number: int, time_ms: int, changes: Changes) -> None:
    changes.note_posts([number])
    connection.execute(posts.update().where(posts.c.number == number), {"time_ms": time_ms})
    connection.execute(verdicts.update().where(verdicts.c.post == number), {"time_ms": time_ms})
    changes.note_posts([number])


def _mark_repeats(connection: Connection, groups: Collection[int], changes: Changes) -> None:
    """Of an author's near copies, the first of each week counts."""
    if not groups:
        return
    columns = posts.c["repeat_key", "time_ms", "key", "number", "is_repeat"]
    seen, flipped = set[tuple[int, int]](), defaultdict(list)
    found = connection.execute(sql.select(*columns).where(posts.c.repeat_key.in_(groups)))
    for group, time_ms, _, number, was_repeat in sorted(map(tuple, found)):
        if (is_repeat := (week := (group, time_ms // WEEK_MS)) in seen) != was_repeat:
            flipped[is_repeat].append(number)
        seen.add(week)
    for is_repeat, numbers in flipped.items():
        step = LeftOut.repeat.value if is_repeat else -LeftOut.repeat.value
        chosen = verdicts.update().where(verdicts.c.post.in_(numbers))
        connection.execute(chosen.values(left_out=verdicts.c.left_out + step))
        connection.execute(
            posts.update().where(posts.c.number.in_(numbers)), {"is_repeat": is_repeat}
        )
        changes.note_posts(numbers)
