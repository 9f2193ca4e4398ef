"""The themes of stored posts, and the reasons of an alert."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sqlalchemy as sql
from sqlalchemy import Connection

from moodstream.analysis.excerpts import EXCERPT_CHARS, excerpt
from moodstream.analysis.phrases import Phrases, Usual, distinct
from moodstream.analysis.series import WEEK
from moodstream.analysis.themes import EXAMPLES, NO_THEME, VARIOUS, Said, Themes, telling
from moodstream.analysis.words import wording
from moodstream.feeds.terms import Terms
from moodstream.models.embedding.embedder import Embedder
from moodstream.records.scored import LABELS
from moodstream.records.trends import Alert, Example, milliseconds
from moodstream.store.alerts import Kept, keep_reasons
from moodstream.store.database import Store, get_state
from moodstream.store.embeddings import vectors_of
from moodstream.store.erasing import in_parts
from moodstream.store.filters import Filter
from moodstream.store.schema import NO_TERM, posts, vectors, verdicts
from moodstream.store.terms import ALL_POSTS, id_of_name, spellings_of

# Themes are found in at most so many texts, and an alert's reasons in fewer.
SAMPLE, ALERT_SAMPLE, OTHERS = 1000, 150, 1000
MOST_COUNTED = 100_000
ALERT_PHRASES = 5
CLEAR_SCORE = 0.4
_OPPOSITE = {"negative": "positive", "positive": "negative"}


class Text(NamedTuple):
    """Near copies. The first of them stands for all."""

    numbers: list[int]
    is_embedded: bool


class Counted(NamedTuple):
    posts: list[int]  # of each theme
    is_exact: bool


def texts_in(connection: Connection, wanted: Filter) -> list[Text]:
    """In an order that is as good as random, and that does not depend on that of arrival."""
    query = sql.select(posts.c.copy_key, posts.c.original_key.is_not(None), posts.c.key)
    query = query.add_columns(posts.c.number, sql.exists().where(vectors.c.post == posts.c.number))
    query = query.join_from(verdicts, posts, posts.c.number == verdicts.c.post + 0)
    query = query.where(*replace(wanted, counted=True).conditions(connection))
    rows = connection.execute(query.where(~posts.c.deleted, posts.c.copy_key.is_not(None)))
    texts: dict[int, Text] = {}
    for copy_key, *_, number, is_embedded in sorted(map(tuple, rows)):
        texts.setdefault(copy_key, Text([], is_embedded)).numbers.append(number)
    return [*texts.values()]


def find_themes(
    store: Store, embed: Embedder, wanted: Filter, texts: list[Text], sample: int = SAMPLE
) -> Themes:
    """`wanted` names one term and one label, and gave the `texts`."""
    others = replace(wanted, labels=[label for label in LABELS if label not in wanted.labels])
    with store.reading() as connection:
        terms = spellings_of(connection, wanted.terms)
        said = _said(connection, wanted, _sampled(texts, sample), terms)
        usual = _latest_texts(connection, others, min(OTHERS, 2 * sample), terms)
    return Themes([*said.values()], vectors_of(store, embed, [*said]), usual, terms, embed)


def count_themes(
    store: Store, embed: Embedder, themes: Themes, texts: list[Text], most_embedded: int
) -> Counted:
    """Exact if that takes no more embeddings; else from a sample."""
    if not themes.names:
        return Counted([], True)
    missing = sum(not text.is_embedded for text in texts[most_embedded:])
    is_exact = missing <= most_embedded // 4 and len(texts) <= MOST_COUNTED
    chosen = texts if is_exact else _sampled(texts, most_embedded)
    weights = np.array([len(text.numbers) for text in chosen], float)
    if not is_exact:
        # The most copied texts are all in the sample, so only the others stand for more.
        whole, taken = (
            sum(len(text.numbers) for text in texts),
            weights[: most_embedded // 10].sum(),
        )
        weights[most_embedded // 10 :] *= (whole - taken) / (weights.sum() - taken)
    places = themes_of(store, embed, themes, chosen)
    counts = np.bincount(places + 1, weights, len(themes.names) + 1)[1:]
    return Counted([round(count) for count in counts.tolist()], is_exact)


def themes_of(store: Store, embed: Embedder, themes: Themes, texts: Sequence[Text]) -> np.ndarray:
    parts = in_parts([text.numbers[0] for text in texts])
    found = [themes.of(vectors_of(store, embed, part)) for part in parts]
    return np.concatenate(found) if found else np.full(0, NO_THEME)


def _sampled(texts: list[Text], size: int) -> list[Text]:
    """The most copied first."""
    if len(texts) <= size:
        return texts
    by_copies = sorted(range(len(texts)), key=lambda at: -len(texts[at].numbers))
    return [texts[at] for at in dict.fromkeys([*by_copies[: size // 10], *range(size)])][:size]


def _said(
    connection: Connection, wanted: Filter, texts: list[Text], terms: Terms
) -> dict[int, Said]:
    copies = {text.numbers[0]: len(text.numbers) for text in texts}
    query = sql.select(*posts.c["number", "id", "text", "media_text"], posts.c.label.label("tone"))
    query = query.add_columns(*verdicts.c["label", "score"]).join(
        verdicts, verdicts.c.post == posts.c.number
    )
    query = query.where(
        posts.c.number.in_(copies), (verdicts.c.term + 0).in_(wanted.terms), ~posts.c.deleted
    )
    rows, said = {row.number: row for row in connection.execute(query)}, {}
    for row in (rows[number] for number in copies if number in rows):
        words = excerpt(row.text, row.media_text, terms=terms, chars=EXCERPT_CHARS)
        is_clear = abs(row.score or 1) >= CLEAR_SCORE and row.tone != _OPPOSITE.get(row.label)
        said[row.number] = Said(Example(row.id, words, row.score, copies[row.number]), is_clear)
    return said


def _latest(connection: Connection, wanted: Filter, most: int) -> sql.Select:
    query = sql.select(*posts.c["number", "text", "media_text"]).where(~posts.c.deleted)
    query = query.join_from(verdicts, posts, posts.c.number == verdicts.c.post + 0)
    query = query.where(*replace(wanted, counted=True).conditions(connection, paged=True))
    return query.order_by(verdicts.c.time_ms.desc(), posts.c.key).limit(most)


def _latest_texts(connection: Connection, wanted: Filter, most: int, terms: Terms) -> list[str]:
    rows = connection.execute(_latest(connection, wanted, most))
    return [excerpt(*row[1:], terms=terms, chars=EXCERPT_CHARS) for row in rows]


def explain(store: Store, embed: Embedder | None, alert: Alert) -> None:
    """Gives it the themes that have grown, or with no `embed`, the phrases."""
    term = NO_TERM if alert.term == ALL_POSTS else id_of_name(alert.term)
    since, end = milliseconds(alert.since or alert.start), milliseconds(alert.end)
    now = Filter(terms=[term], labels=[alert.direction], since_ms=since, until_ms=end)
    before = Filter(terms=[term], since_ms=since - 26 * WEEK, until_ms=since)
    with store.reading() as connection:
        if len(texts := texts_in(connection, now)) < EXAMPLES:
            # The mean also moves when praise gives way to indifference.
            texts = texts_in(connection, now := replace(now, labels=[alert.direction, "neutral"]))
        terms = spellings_of(connection, [term])
        said = _said(connection, now, _sampled(texts, ALERT_SAMPLE), terms)
        usual = _latest_texts(connection, before, 2 * OTHERS, terms)
        alike = _latest(connection, replace(before, labels=[alert.direction]), ALERT_SAMPLE)
        earlier = connection.scalars(alike).all()
    shown, names, examples = [*said.values()], list[str](), list[Example]()
    copies = np.array([post.example.copies for post in shown], int)
    if embed and len(shown) >= 2 * EXAMPLES:
        points = vectors_of(store, embed, [*said])
        themes = Themes(shown, points, usual, terms, embed)
        size = len(themes.names) + 1
        shares = np.bincount(themes.of(points) + 1, copies, size)[1:] / copies.sum()
        was = np.bincount(themes.of(vectors_of(store, embed, earlier)) + 1, minlength=size)[1:]
        # How much of the alert each explains, beyond what the usual complaints would.
        usual_part = min((alert.usual_negative_posts or 0) / max(alert.negative_posts or 0, 1), 1)
        excess = shares - usual_part * was / max(len(earlier), 1)
        grown = [
            at for at in np.argsort(-excess, kind="stable")[:3] if excess[at] > excess.max() / 2
        ]
        names, examples = (
            [themes.names[at] for at in grown],
            [e for at in grown for e in themes.examples[at][:1]],
        )
    wordings = [wording(post.example.text, terms) for post in shown]
    phrases = Phrases(wordings, copies.tolist(), Usual(wording(text, terms) for text in usual))
    # The words that stand out across all its posts come first: they say what has happened.
    leading = [*distinct(phrases.best(4 * ALERT_PHRASES))][:ALERT_PHRASES]
    first = [phrase.text for phrase in leading[: 2 if names else None]]
    names = [name for name in names if not any(text in name for text in (*first, VARIOUS))]
    alert.phrases = [*first, *names][:ALERT_PHRASES]
    fit = np.log(copies) + [
        sum(at in p.posts for p in leading) + abs(shown[at].example.score or 0)
        for at in range(len(shown))
    ]
    best = telling(shown, fit)
    alert.examples = [*{e.id: e for e in (*best[:1], *examples, *best)}.values()][:EXAMPLES]


def with_reasons(store: Store, embed: Embedder | None, kept: Kept) -> Alert:
    """Those that had to be worked out are kept for the next time."""
    if not kept.has_reasons:
        with store.reading() as connection:
            erasures = get_state(connection, "erasures", 0)
        explain(store, embed, kept.alert)
        with store.writing() as connection:
            keep_reasons(connection, kept, erasures)
    return kept.alert
