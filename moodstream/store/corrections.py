"""A person's word on a verdict. It outlasts a repeat, an edit and a new model."""

from collections.abc import Iterable, Iterator
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from moodstream.errors import BadQuery
from moodstream.feeds.terms import Terms
from moodstream.feeds.unicode import readable
from moodstream.records.scored import LABELS, key_of, storable
from moodstream.store.database import get_state, upsert
from moodstream.store.schema import corrections, posts, verdicts
from moodstream.store.search import Mention, mentions_of
from moodstream.store.terms import find_terms, id_of_name, spellings_of
from moodstream.store.verdicts import Changes, model_verdicts, replace_verdicts

LABELLED_FIELDS = ["id", "text", "lang", "label", "targets"]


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


def labelled(connection: Connection, rows: Iterable[Mention]) -> Iterator[dict[str, Any]]:
    """Corrected rows as posts for `evaluate` and `train`. Only what a person said is a label."""
    found: dict[str, dict[str, Any]] = {}
    for row in rows:
        if (
            text := "\n".join(filter(None, (row.text, row.media_text)))
        ) and row.left_out != "irrelevant":
            post = found.setdefault(
                row.id, dict.fromkeys(LABELLED_FIELDS) | {"id": row.id, "text": text}
            )
            post["lang"] = row.lang
            # A target is the name as the text spells it. A post that lacks it is judged as a whole.
            if spelt := _spelling(spellings_of(connection, [id_of_name(row.term or "")]), text):
                post["targets"] = [*(post["targets"] or ()), {"term": spelt, "label": row.label}]
            else:
                post["label"] = row.label
    return iter(found.values())


def _spelling(terms: Terms, text: str) -> str | None:
    spans = next(iter(terms.spans_in(text := readable(text)).values()), None)
    return text[slice(*spans[0])] if spans else None
