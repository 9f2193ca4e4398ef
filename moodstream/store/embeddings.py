"""Posts' embeddings. Each is made when it is first needed, and kept."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sql

from moodstream.analysis.words import without_names
from moodstream.models.embedding.embedder import MOST_CHARS, WIDTH, Embedder
from moodstream.store.database import Store, upsert
from moodstream.store.erasing import in_parts
from moodstream.store.schema import posts, vectors, verdicts
from moodstream.store.terms import spellings_of
from moodstream.store.writing import whole_text


def vectors_of(store: Store, embed: Embedder, numbers: Sequence[int]) -> np.ndarray:
    """[posts, WIDTH], each of length 1, or 0 for a post without words."""
    found: dict[int, bytes] = {}
    for part in in_parts(numbers):
        with store.reading() as connection:
            kept = connection.execute(vectors.select().where(vectors.c.post.in_(part)))
            found |= {post: vector for post, vector in kept}  # noqa: C416
        found |= _embedded(store, embed, [number for number in part if number not in found])
    packed = b"".join(found.get(number, bytes(WIDTH)) for number in numbers)
    unpacked = np.frombuffer(packed, np.int8).reshape(-1, WIDTH).astype(np.float32)
    return unpacked / np.maximum(np.linalg.norm(unpacked, axis=1, keepdims=True), 1)


def _embedded(store: Store, embed: Embedder, numbers: list[int]) -> dict[int, bytes]:
    if not numbers:
        return {}
    has_words = posts.c.number.in_(numbers) & ~posts.c.deleted
    with store.reading() as connection:
        named = sql.select(verdicts.c.term).where(verdicts.c.post.in_(numbers)).distinct()
        terms = spellings_of(connection, connection.scalars(named).all())
        rows = connection.execute(
            sql.select(*posts.c["number", "text", "media_text"]).where(has_words)
        )
        texts = {row["number"]: whole_text(row)[: 2 * MOST_CHARS] for row in rows.mappings()}
    # Names would pull posts together by brand, whatever they say.
    texts = {number: bare for number, text in texts.items() if (bare := without_names(text, terms))}
    made = embed([*texts.values()])
    made = np.rint(made * 127 / np.abs(made).max(1, keepdims=True, initial=1e-9)).astype(np.int8)
    found = {number: vector.tobytes() for number, vector in zip(texts, made, strict=True)}
    with store.writing() as connection:
        left = {*connection.scalars(sql.select(posts.c.number).where(has_words))} & found.keys()
        upsert(connection, vectors, [{"post": number, "vector": found[number]} for number in left])
    return found
