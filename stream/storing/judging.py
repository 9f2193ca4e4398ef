"""Running the model on stored posts: for a term that is new, or because the model is."""

import asyncio
from collections import Counter
from collections.abc import Callable
from typing import Any

import sqlalchemy as sql

from moodstream.feeds.posts import Post, Rejected
from moodstream.records.results import Result
from moodstream.records.scored import Verdict
from moodstream.store import backfill
from moodstream.store.database import Store, get_state, set_state
from moodstream.store.schema import posts
from moodstream.store.terms import id_of_name, spellings_of
from moodstream.store.verdicts import Changes, feelings_of, model_verdicts, replace_verdicts
from moodstream.store.writing import whole_text
from moodstream.stream.media.reader import MediaReader
from moodstream.stream.pipeline.scorer import Scorer
from moodstream.stream.settings import ScoringSettings

AT_ONCE = 500
Progress = Callable[[int], object]


def text_scorer(settings: ScoringSettings) -> Scorer:
    """Its model starts only if a post needs it."""
    plain = ScoringSettings.model_construct(
        **settings.model_dump(include={*ScoringSettings.model_fields})
    )
    return Scorer(plain, MediaReader(plain, None, confined=True))


async def fill_terms(store: Store, settings: ScoringSettings, progress: Progress = int) -> int:
    """Until every post has its verdict on each tracked term. Returns how many have changed."""

    def next_batch() -> backfill.Batch | None:
        with store.reading() as connection:
            return backfill.next_batch(connection)

    def finish(batch: backfill.Batch, judged: list[list[Verdict]]) -> None:
        numbers = [outdated.post["number"] for outdated in batch.outdated]
        with store.writing() as connection:
            backfill.finish(connection, batch, dict(zip(numbers, judged, strict=True)))

    async def completed(outdated: backfill.Outdated) -> list[Verdict]:
        post, kept, missing = outdated
        # A post that is only about the term, and does not name it, needs no model.
        is_named = {*missing} & {*scorer.terms.found_in(whole_text(post))}
        result = await _score(scorer, post) if is_named else None
        return [*kept, *_verdicts(post, result, missing)]

    changed = 0
    if not (batch := await asyncio.to_thread(next_batch)):
        return 0
    async with text_scorer(settings) as scorer:
        while batch:
            scorer.terms = batch.terms
            judged = await asyncio.gather(*map(completed, batch.outdated))
            await asyncio.to_thread(finish, batch, judged)
            changed += len(judged)
            progress(batch.checked)
            batch = await asyncio.to_thread(next_batch)
    return changed


async def rescore(store: Store, settings: ScoringSettings, progress: Progress) -> Counter[str]:
    """Counts the posts `rescored`, those that `changed` a label, and those `kept` as they were.

    A run that was stopped goes on where it was, if the model is the same.
    """
    counts = Counter[str]()
    async with text_scorer(settings) as scorer:
        model = (await scorer.post_model.started()).model
        with store.reading() as connection:
            last = get_state(connection, "posts", 0)
            stopped_with, after = get_state(connection, "rescoring", ["", 0])
        after = after if stopped_with == model else 0
        while after < last:
            with store.reading() as connection:
                query = posts.select().where(posts.c.number > after, posts.c.number <= last)
                query = query.order_by(posts.c.number).limit(AT_ONCE)
                rows = connection.execute(query).mappings().all()
                # Pictures and clips are not stored.
                whole = [r for r in rows if r["text"] and r["is_whole"] and not r["has_media"]]
                old = model_verdicts(connection, [row["number"] for row in whole])
                ids = {id_of_name(verdict.term) for found in old.values() for verdict in found}
                scorer.terms = spellings_of(connection, ids)
            results = await asyncio.gather(*(_score(scorer, row) for row in whole))
            done = [(row, result) for row, result in zip(whole, results, strict=True) if result]
            after = rows[-1]["number"] if rows else last
            counts["changed"] += _save(store, done, old, [model, after])
            counts.update(rescored=len(done), kept=len(rows) - len(done))
            progress(len(rows))
    with store.writing() as connection:
        # One model has now judged them all, so alerts may compare across the change.
        set_state(connection, rescoring=["", 0], models={model: 1})
    return counts


def _save(
    store: Store, done: list[tuple[Any, Result]], old: dict[int, list[Verdict]], place: object
) -> int:
    new, values, changed = {}, [], 0
    for row, result in done:
        before, tags = old[number := row["number"]], result.tag_columns()
        new[number] = _verdicts(row, result, [verdict.term for verdict in before])
        labels = [verdict.label for verdict in before] or [row["label"]]
        changed += labels != ([verdict.label for verdict in new[number]] or [result.label])
        values.append(
            {"post": number, "label": result.label, "score": result.score, "model": result.model}
            | {"feelings": feelings_of(tags), "promotion": tags.get("promotion")}
        )
    with store.writing() as connection:
        if values:
            connection.execute(
                posts.update().where(posts.c.number == sql.bindparam("post")), values
            )
        replace_verdicts(connection, new, changes := Changes(connection))
        changes.save()
        set_state(connection, rescoring=place)
    return changed


async def _score(scorer: Scorer, row: Any) -> Result | None:
    result = await scorer.score(Post(text=whole_text(row)), row["id"])
    return None if isinstance(result, Rejected) else result


def _verdicts(row: Any, result: Result | None, names: list[str]) -> list[Verdict]:
    """A name that the text lacks gets the post's own."""
    own = (result.label, result.score) if result else (row["label"], row["score"])
    targets = {id_of_name(t.term): (t.label, t.score) for t in (result and result.targets) or ()}
    return [Verdict(name, *targets.get(id_of_name(name), own)) for name in names]
