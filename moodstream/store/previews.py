"""What a change to a term or a category would match, and what irrelevant posts suggest."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from moodstream.analysis.categories import Categories
from moodstream.analysis.excerpts import EXCERPT_CHARS, excerpt
from moodstream.analysis.themes import unit
from moodstream.analysis.words import wording
from moodstream.feeds.terms import Terms
from moodstream.feeds.unicode import readable
from moodstream.models.embedding.embedder import Embedder
from moodstream.store import categories
from moodstream.store.backfill import about_of
from moodstream.store.database import Store
from moodstream.store.embeddings import vectors_of
from moodstream.store.filters import Filter
from moodstream.store.schema import posts, verdicts
from moodstream.store.search import Mention, page
from moodstream.store.terms import find_terms, id_of_name, listed_terms, spellings_of
from moodstream.store.writing import whole_text

SEARCHED, EMBEDDED, SHOWN, MOST_ALIKE = 5000, 500, 5, 30
_BEFORE, _AFTER = re.compile(r"\w+[ -]$"), re.compile(r"[ -]\w+")


class Some(NamedTuple):
    count: int  # type: ignore[assignment]
    examples: list[str]


class Preview(NamedTuple):
    searched: int
    matched: int
    gained: Some
    lost: Some


class Exclusion(NamedTuple):
    phrase: str
    marked: int
    others: int


class Namesakes(NamedTuple):
    term: str
    definition: str
    marked: int
    exclusions: list[Exclusion]
    alike: list[Mention]


def term_preview(connection: Connection, term: Terms) -> Preview:
    own = (verdicts.c.post == posts.c.number) & (verdicts.c.term == id_of_name(term.names[0]))
    query = sql.select(
        *posts.c["text", "media_text", "about"], sql.exists().where(own).label("has")
    )
    query = query.where(~posts.c.deleted).order_by(posts.c.number.desc()).limit(SEARCHED)
    rows, by_outcome = connection.execute(query).mappings().all(), defaultdict(list)
    for row in rows:
        is_named = term.found_in(whole_text(row)) or any(map(term.called, about_of(row)))
        by_outcome[bool(row["has"]), bool(is_named)].append(whole_text(row))
    gained, lost = by_outcome[False, True], by_outcome[True, False]
    matched = len(gained) + len(by_outcome[True, True])
    return Preview(len(rows), matched, _some(gained, term), _some(lost, term))


def category_preview(store: Store, embed: Embedder, name: str, phrases: Sequence[str]) -> Preview:
    """Its `gained` are the posts that fit best, and its `lost` those that only just do."""
    others = [
        own
        for known, own in categories.listed(store).items()
        if id_of_name(known) != id_of_name(name)
    ]
    (own,) = categories.checked({name: phrases}).values()
    with store.reading() as connection:
        found = page(
            connection, Filter(terms=[*listed_terms(connection)], counted=True), "time", EMBEDDED
        )
    texts = {
        n: row.text or row.media_text or ""
        for n, row in zip(found.numbers, found.rows, strict=True)
    }
    model, vectors, shown = (
        Categories([own, *others], embed),
        vectors_of(store, embed, [*texts]),
        [*texts.values()],
    )
    fits, order = model.of(vectors)[:, 0], np.argsort(-model.likeness(vectors)[:, 0])
    best, none = [*dict.fromkeys(shown[at] for at in order if fits[at])], Terms("")
    return Preview(
        len(texts), int(fits.sum()), _some(best[:SHOWN], none), _some(best[SHOWN:][-3:], none)
    )


def namesakes(store: Store, embed: Embedder, name: str) -> Namesakes:
    with store.reading() as connection:
        ((term, name),) = find_terms(connection, [name]).items()
        spellings = spellings_of(connection, [term])
        marked = page(connection, Filter(terms=[term], left_out=["irrelevant"]), "time", EMBEDDED)
        others = page(connection, Filter(terms=[term], counted=True), "time", EMBEDDED)
    if not marked.rows or not others.rows:
        return Namesakes(name, spellings.listing, len(marked.rows), [], [])
    inside, outside = (
        Counter(p for row in found.rows for p in _contexts(row, spellings))
        for found in (marked, others)
    )
    # A phrase that many unmarked posts have is probably how people name the brand.
    exclusions = [
        Exclusion(p, n, outside[p])
        for p, n in inside.most_common()
        if outside[p] <= max(3 * n, len(others.rows) / 20)
    ]
    wrong, rest = (vectors_of(store, embed, found.numbers) for found in (marked, others))
    wrong, rest = (unit(vectors - rest.mean(0)) for vectors in (wrong, rest))
    likeness = ((rest @ wrong.T).max(1) + rest @ unit(wrong.mean(0))) / 2
    alike = [others.rows[at] for at in np.argsort(-likeness)[:MOST_ALIKE] if likeness[at] > 0]
    return Namesakes(name, spellings.listing, len(marked.rows), exclusions[:10], alike)


def _contexts(row: Mention, term: Terms) -> set[str]:
    """The name with the word before it, and with the word after, if that word has a meaning."""
    text, found = readable(row.text or ""), set()
    for start, end in (span for spans in term.spans_in(text).values() for span in spans):
        before, after = _BEFORE.search(text, max(start - 40, 0), start), _AFTER.match(text, end)
        for near in filter(None, (before, after)):
            if wording(f"the {near[0]} of", Terms("")).telling:
                found.add(text[min(near.start(), start) : max(near.end(), end)].lower())
    return found


def _some(texts: list[str], terms: Terms) -> Some:
    return Some(
        len(texts), [excerpt(text, terms=terms, chars=EXCERPT_CHARS) for text in texts[:SHOWN]]
    )
