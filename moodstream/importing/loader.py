"""One file's way into a store."""

import asyncio
import pickle
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import IO, Any

from moodstream.feeds.dates import Order
from moodstream.feeds.events import native_reader, parse_events, to_events
from moodstream.feeds.files.entries import Entry
from moodstream.feeds.posts import Deleted, Fields, Post, Rejected, origin_in, parse_object, to_json
from moodstream.importing.dating import Dates, date_in
from moodstream.importing.identities import Identities
from moodstream.importing.scored_files import Judged, Refused, of_record, of_row, unguarded
from moodstream.records.results import Failure, Result, TargetResult
from moodstream.records.scored import UNDATED, Removal, ScoredPost, removal, scored_post, storable
from moodstream.store.database import Store, get_state, now_ms
from moodstream.store.retention import check_room
from moodstream.store.terms import tracked_terms
from moodstream.store.writing import BATCH_POSTS, write
from moodstream.stream.pipeline.in_order import score_in_order
from moodstream.stream.pipeline.scorer import Scorer
from moodstream.stream.settings import StoreSettings
from moodstream.stream.storing.recorder import shortened


@dataclass
class LoadOptions:
    zone: tzinfo = UTC
    order: Order | None = None
    # By id, the words of results that came without theirs. None where the post was deleted.
    texts: Mapping[str, str | None] = field(default_factory=dict)
    # For one report, a post that names none of the terms need not be scored.
    scores_all: bool = True


class FileLoader:
    def __init__(self, store: Store, settings: StoreSettings, options: LoadOptions) -> None:
        self._store, self._settings, self._options = store, settings, options
        with store.reading() as connection:
            self.terms, self._version = (
                tracked_terms(connection),
                get_state(connection, "terms_version", 0),
            )
        # A term that is given by its name alone means what it meant when the file was scored.
        self._bare = {name for name, spelt in self.terms.definitions.items() if name == spelt}
        self._scored_with: set[str] = set()
        self._dates, self._identities = Dates(options.zone, options.order), Identities(store)
        self._started_ms, self._batch = now_ms(), list[ScoredPost | Removal]()
        self.counts, self._firsts = Counter[str](), dict[str, str]()

    async def load(
        self, entries: AsyncIterator[Entry], scorer: Scorer, advance: Callable[[], object]
    ) -> None:
        scorer.terms, unscored = self.terms, self._unscored(entries, advance)
        try:
            async with aclosing(score_in_order(scorer, self._settings, unscored)) as outcomes:
                async for entry, post, output, _ in outcomes:
                    if isinstance(output, Failure):
                        self._refuse(entry, output.error.message)
                    elif post and output:
                        self._add(entry.number, post, output)
                    advance()
        finally:
            self._flush()  # what was scored before a fault is kept

    async def _unscored(
        self, entries: AsyncIterator[Entry], advance: Callable[[], object]
    ) -> AsyncIterator[Entry]:
        """Some posts wait for the file's end: it says how to read a date, or a term."""
        with tempfile.TemporaryFile() as waiting:
            async for entry in entries:
                if entry.number % 1000 == 0:
                    await asyncio.sleep(0)  # the model may be waiting to hand over results
                if unscored := self._take(entry, waiting):
                    yield unscored
                else:
                    advance()
            self._dates.settle()
            for entry in _spooled(waiting):
                if unscored := self._take(entry, None):
                    yield unscored

    def _take(self, entry: Entry, waiting: IO[bytes] | None) -> Entry | None:
        """Returns it if it needs the model."""
        try:
            if entry.fault:
                raise entry.fault
            fields = parse_object(entry.record, self._settings)
        except Rejected as rejected:
            self._refuse(entry, rejected.message)
            return None
        judged = of_row(entry.cells) if entry.cells else of_record(fields)
        if isinstance(judged, Refused):
            self._refuse(entry, judged.message)
            return None
        if not judged and native_reader(fields):
            events = to_events(fields, self._settings, Post)
            self._batch += [removal(event.id) for event in events if isinstance(event, Deleted)]
            return entry
        date = date_in(fields)
        if self._dates.is_unsure(self._dates.note(entry.number, date)) and waiting:
            pickle.dump(entry, waiting)
            return None
        if not judged and (self._options.scores_all or not self._names_no_term(fields)):
            return entry._replace(record=to_json(fields | {"created_at": date})) if date else entry
        post, judged = self._post(entry, fields, date), judged or Judged("neutral")
        targets, by_tone = self._targets(post, judged)
        if waiting and self._bare.intersection(by_tone):
            pickle.dump(entry, waiting)
            return None
        self.counts["by tone"] += bool(by_tone)
        self._add(entry.number, post, _result(post, judged, targets), judged)
        return None

    def _names_no_term(self, fields: Fields) -> bool:
        if not self.terms or any(map(fields.get, ("images", "video", "about"))):
            return False
        return isinstance(text := fields.get("text"), str) and not self.terms.found_in(text)

    def _post(self, entry: Entry, fields: Fields, date: str) -> Post:
        meta: Any = fields.get("meta") if isinstance(fields.get("meta"), dict) else {}
        post_id = storable(str(fields["id"])) if fields.get("id") not in (None, "") else None
        text = self._options.texts.get(post_id or str(entry.number))
        if fields.get("deleted") is True or self._options.texts.get(post_id or "", "") is None:
            self._batch += [removal(post_id)] if post_id else []
        lang = fields.get("lang") if isinstance(fields.get("lang"), str) else None
        origin: dict[str, Any] = {
            name: unguarded(v) if isinstance(v, str) else v for name, v in origin_in(fields).items()
        }
        text = text or unguarded(fields.get("text") or meta.get("text"))
        return Post(post_id, text, created_at=date, lang=lang, meta=meta, **origin)

    def _targets(self, post: Post, judged: Judged) -> tuple[dict[str, TargetResult], list[str]]:
        """A scored post's verdict on each term, and the terms for which that is only its tone."""
        terms, texts = self.terms, (post.text, judged.transcript, judged.image_text)
        # The term's own name last, so that it outranks a spelling.
        ranked = sorted(judged.targets, key=lambda target: target.term in terms.definitions)
        own = {terms.called(target.term) or target.term: target for target in ranked}
        about = [terms.called(name) or name for name in post.about_names]
        named, by_tone = list(judged.terms), []
        if terms:
            self._scored_with |= self._bare.intersection(map(terms.called, judged.terms))
            trusted = self._bare if any(texts) else terms.definitions
            named = [name for name in own if name in trusted]
            if len(self._scored_with) < len(terms.definitions):
                named += (n for n in terms.found_in(*texts) if n not in self._scored_with)
            by_tone = [name for name in named if name not in own and name not in about]
        found = {name: own.get(name, judged) for name in (*named, *about)}
        return {n: TargetResult(n, to.label, to.score) for n, to in found.items()}, by_tone

    def _add(
        self,
        line: int,
        post: Post,
        result: Result,
        judged: Judged | None = None,
    ) -> None:
        terms, date = self.terms, post.created_at or ""
        if (time_ms := self._dates.time_ms(date)) == UNDATED:
            self.counts["undated"] += 1
            if date or "undated" not in self._firsts:
                self._firsts.setdefault(
                    "unreadable" if date else "undated", f"line {line}: {date[:50]!r}"
                )
        self.counts.update(posts=1, dated=bool(date), worded=bool(post.text or result.image_text))
        # Each post of a page is later than the one before.
        order = line << 20 | self.counts["posts"] % 2**20
        scored = scored_post(post, result, terms, self._started_ms, order, time_ms)
        if judged:
            scored.tags, scored.media_text = (
                judged.tags,
                storable("\n".join(filter(None, (judged.transcript, judged.image_text)))),
            )
        scored.terms = []  # only workers' terms have windows
        self.counts.update(f"term {verdict.term}" for verdict in scored.verdicts)
        self._identities.note(scored, has_id=post.id is not None, was_scored=judged is not None)
        self._batch.append(shortened(scored, terms, self._settings.excerpt_chars))
        if len(self._batch) >= BATCH_POSTS:
            self._flush()

    def _flush(self) -> None:
        batch, self._batch = self._batch, []
        check_room(self._store)
        with self._store.writing() as connection:
            self._identities.settle(connection, batch)
            searchable = self._store.searchable
            self.counts["repeated"] += write(
                connection, batch, searchable=searchable, terms_version=self._version
            )

    def _refuse(self, entry: Entry, message: str) -> None:
        self.counts["refused"] += 1
        self._firsts.setdefault("refused", f" (line {entry.number}: {message[:200]})")

    @property
    def first_refusal(self) -> str:
        return self._firsts.get("refused", "")

    @property
    def absent_terms(self) -> list[str]:
        return [name for name in self.terms.names if not self.counts[f"term {name}"]]

    def notes(self) -> Iterator[str]:
        """What the reader should know of the figures."""
        counts = self.counts
        if counts["refused"]:
            yield f"Records that could not be scored: {counts['refused']:,}{self.first_refusal}."
        if counts["repeated"]:
            yield f"Repeated records, counted once: {counts['repeated']:,}."
        if counts["by tone"]:
            yield (
                f"Posts that were scored without these terms, and count by their overall tone: "
                f"{counts['by tone']:,}. "
                "The unscored file, or `moodstream rescore`, judges each term."
            )
        if not counts["worded"]:
            yield "The results have no text. For themes, give the scored posts with --texts FILE."
            if self.absent_terms:
                yield (
                    f"No result was scored for {', '.join(map(repr, self.absent_terms))}. "
                    "Without the text, it is unknown whether no post names it or `score` was not "
                    "given it."
                )
        if not counts["dated"]:
            yield "No post has a date. Name its column with --column created_at=HEADER."
        elif counts["undated"]:
            first = self._firsts.get("unreadable") or self._firsts["undated"]
            yield (
                "Posts without a readable date, which count only in the totals: "
                f"{counts['undated']:,} ({first})."
            )


def _result(post: Post, judged: Judged, targets: dict[str, TargetResult]) -> Result:
    return Result(
        id=post.id or "",
        label=judged.label,
        score=judged.score,
        probabilities={},
        modalities=judged.modalities or ["text"],
        model=storable(judged.model),
        cached=False,
        warnings=[],
        created_at=post.created_at,
        meta=None,
        terms=[*targets],
        targets=[*targets.values()],
    )


def _spooled(file: IO[bytes]) -> Iterator[Entry]:
    end = file.tell()
    file.seek(0)
    while file.tell() < end:
        yield pickle.load(file)


async def texts_by_id(
    entries: AsyncIterator[Entry], settings: StoreSettings
) -> dict[str, str | None]:
    """Under the ids that `score` gives them."""
    texts: dict[str, str | None] = {}
    async for entry in entries:
        for post in parse_events(entry.record, settings):
            if isinstance(post, Deleted):
                texts[post.id] = None
            elif isinstance(post, Post) and post.text and texts.get(post.id or "", "") is not None:
                ids = [post.id] if post.id else [str(entry.number), f"row:{entry.number}"]
                texts |= dict.fromkeys(ids, post.text)
    return texts
