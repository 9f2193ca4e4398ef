"""Scored posts made to order, and reading them back."""

from msgspec.structs import asdict

from moodstream.records.scored import ScoredPost, Verdict
from moodstream.store.filters import Filter
from moodstream.store.search import pages
from moodstream.store.writing import BATCH_POSTS, write

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
MARCH = 1_772_323_200_000  # 2026-03-01


def label_of(score):
    return "negative" if score < 0 else "positive" if score else "neutral"


def scored(post_id, text="Acme", score=-0.5, time=MARCH, terms=("acme",), published=None, **fields):
    return ScoredPost(
        version=2,
        id=str(post_id),
        published_ms=time if published is None else published,
        order=fields.pop("order", 0),
        time_ms=time,
        label=label_of(score),
        score=score,
        verdicts=[Verdict(term, label_of(score), score) for term in terms],
        terms=[*terms],
        text=text,
        **fields,
    )


def put(store, *records, **options):
    for at in range(0, len(records), BATCH_POSTS):
        with store.writing() as connection:
            write(connection, records[at : at + BATCH_POSTS], **options)


def rows_of(store, sort="time", **wanted):
    return [asdict(row) for page in pages(store, Filter(**wanted), sort) for row in page.rows]


def ids_of(store, **wanted):
    return sorted(row["id"] for row in rows_of(store, **wanted))
