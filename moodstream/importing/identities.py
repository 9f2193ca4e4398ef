"""Ids for a file's posts, so that importing it again adds nothing, and another file loses none."""

import re
from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sql
from sqlalchemy import Connection

from moodstream.records.scored import UNDATED, Removal, ScoredPost, key_of
from moodstream.store.database import Store, now_ms
from moodstream.store.schema import posts

# As `score` numbers posts that have no id, and as many an export does.
_NUMBERED = re.compile(r"(row:)?\d{1,7}")


class Identities:
    def __init__(self, store: Store) -> None:
        self._started_ms = now_ms()
        with store.reading() as connection:
            self._is_first = not connection.scalar(sql.select(sql.exists().select_from(posts)))
        self._equal, self._may_be_ours = Counter[int](), set[str]()

    def note(self, post: ScoredPost, *, has_id: bool, was_scored: bool) -> None:
        """A post without an id is known by what it says. Equal ones in one file count apart."""
        if not has_id:
            self._equal[content := _content(post)] += 1
            post.id = f"{key_of(f'{content} {self._equal[content]}'):016x}"
        elif was_scored and not self._is_first:
            self._may_be_ours.add(post.id)

    def settle(self, connection: Connection, batch: Sequence[ScoredPost | Removal]) -> None:
        """A small number that an earlier file gave to a post of another time is another post's."""
        ours, self._may_be_ours = self._may_be_ours, set()
        numbered = [p for p in batch if isinstance(p, ScoredPost) and _NUMBERED.fullmatch(p.id)]
        if self._is_first or not numbered:
            return
        query = sql.select(*posts.c["id", "time_ms", "text"]).where(
            posts.c.stored_ms <= self._started_ms
        )
        found = connection.execute(query.where(posts.c.key.in_([key_of(p.id) for p in numbered])))
        earlier = {row.id: row for row in found}
        for post in numbered:
            if (old := earlier.get(post.id)) is None:
                continue
            is_undated = old.time_ms == post.time_ms == UNDATED
            if old.time_ms != post.time_ms or (
                is_undated and post.id in ours and old.text != (post.text or None)
            ):
                post.id = f"{post.id}@{_content(post) >> 31:08x}"


def _content(post: ScoredPost) -> int:
    return key_of(
        repr((post.text, post.media_text, post.time_ms, post.author, post.about, post.url))
    )
