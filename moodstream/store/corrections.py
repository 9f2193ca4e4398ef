"""A person's word on a verdict. It outlasts a repeat, an edit and a new model."""

import sqlalchemy as sql
from sqlalchemy import Connection

from moodstream.errors import BadQuery
from moodstream.records.scored import LABELS, key_of, storable
from moodstream.store.database import get_state, upsert
from moodstream.store.schema import corrections, posts, verdicts
from moodstream.store.search import Mention, mentions_of
from moodstream.store.terms import find_terms
from moodstream.store.verdicts import Changes, model_verdicts, replace_verdicts


def correct(
    connection: Connection,
    post_id: str,
    term: str | None,
    label: str | None,
    *,
    undo: bool = False,
) -> Mention:
    """With no label, the post is irrelevant to the term. A post with one term needs none named."""
    key, term = key_of(post_id), term and storable(term)
    query = sql.select(verdicts.c.term, verdicts.c.post).join(
        posts, posts.c.number == verdicts.c.post
    )
    own = {row.term: row.post for row in connection.execute(query.where(posts.c.key == key))}
    if not own:
        raise BadQuery(f"the store has no post {post_id!r}")
    if term is None and len(own) > 1:
        raise BadQuery(f"the post {post_id!r} has several terms; name one")
    (chosen,) = own if term is None else find_terms(connection, [term])
    if chosen not in own:
        raise BadQuery(f"the post {post_id!r} has no verdict on {term!r}")
    labels = get_state(connection, "labels", LABELS)
    if label is not None and label not in labels:
        raise BadQuery(f"{label!r} is none of the labels {', '.join(labels)}")
    if undo:
        same = corrections.c.key == key, corrections.c.term == chosen
        connection.execute(corrections.delete().where(*same))
    else:
        upsert(connection, corrections, [{"key": key, "term": chosen, "label": label}])
    changes = Changes(connection, live=True)
    replace_verdicts(connection, model_verdicts(connection, [own[chosen]]), changes)
    changes.save()
    return mentions_of(connection, [own[chosen]])[own[chosen], chosen]
