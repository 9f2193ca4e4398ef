"""The posts of a file. Those that `score` has not yet judged are scored on the way."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing
from datetime import datetime, tzinfo
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from moodstream.analysis.excerpts import excerpt
from moodstream.errors import StartupError
from moodstream.feeds.dates import Order, read_date
from moodstream.feeds.events import native_reader, parse_events, to_events
from moodstream.feeds.files.entries import Entry
from moodstream.feeds.folding import folded
from moodstream.feeds.posts import Deleted, Fields, Post, Rejected, parse_object, to_json
from moodstream.feeds.terms import Terms
from moodstream.records.results import DECIMALS, Failure
from moodstream.report.dating import date_in, read_dates
from moodstream.report.heard import ALL_POSTS, Heard, Hearing
from moodstream.report.scored import Judged, Refused, of_record, of_result, of_row, unguarded
from moodstream.stream.media.reader import MediaReader
from moodstream.stream.pipeline.in_order import score_in_order
from moodstream.stream.pipeline.scorer import Scorer
from moodstream.stream.settings import ScoringSettings
from moodstream.stream.trends.mentions import Verdicts, feelings_of
from moodstream.stream.trends.settings import EXCERPT_CHARS


class _Read(NamedTuple):
    post: Heard
    line: int
    date: str
    label: str
    score: float | None
    by_tone: tuple[str, ...]  # the terms for which it has no verdict of their own


class FilePosts:
    def __init__(
        self, settings: ScoringSettings, texts: Mapping[str, str], zone: tzinfo, order: Order | None
    ) -> None:
        """`texts` has, by id, the words of results that came without theirs."""
        self._settings, self._texts, self._zone, self._order = settings, texts, zone, order
        self._terms = Terms(settings.terms)
        self._names = {folded(name): name for name in self._terms.names}
        # A term that is given by its name alone means what it meant when the file was scored.
        self._bare = {name for name, spelt in self._terms.definitions.items() if name == spelt}
        self._scored_with: set[str] = set()
        self._read: dict[object, _Read] = {}
        self._deleted: set[str] = set()
        self._counts, self._first_refusal = Counter[str](), ""

    async def read(
        self, entries: AsyncIterator[Entry], folder: Path, advance: Callable[[], object]
    ) -> None:
        media = MediaReader(self._settings, folder, confined=False)
        unscored = self._unscored(entries, advance)
        async with (
            Scorer(self._settings, media) as scorer,
            aclosing(score_in_order(scorer, self._settings, unscored)) as outcomes,
        ):
            async for entry, post, output in outcomes:
                if isinstance(output, Failure):
                    self._refuse(entry, output.error.message)
                elif post and output:
                    self._add(entry, output.id, post.text, post.created_at or "", of_result(output))
                advance()

    def hearing(self, name: str, advice: Callable[[], str]) -> Hearing:
        """`advice` gives the flags that would read the file, should it hold no posts."""
        if not (read := list(self._read.values())):
            raise StartupError(f"{name} holds no posts{advice() or self._first_refusal}")
        has_terms = any(found.post.verdicts for found in read)
        if self._terms and not has_terms and not any(found.post.text for found in read):
            raise StartupError(
                f"{name} has results without their text, and none for these terms. "
                "Give the file that was scored with --texts FILE"
            )
        typical = _typical_scores(read)
        for found, time in zip(read, self._times([]), strict=True):
            found.post.time = time
            if found.post.id in self._deleted:
                found.post.text = ""
            if self._terms or has_terms:
                found.post.verdicts = self._settled(found, typical)
            else:
                found.post.verdicts = [(ALL_POSTS, found.label, found.score)]
        posts = [found.post for found in read]
        terms = self._terms or Terms.literal(term for p in posts for term, *_ in p.verdicts)
        return Hearing(name, posts, terms, notes=list(self._notes(read)))

    async def _unscored(
        self, entries: AsyncIterator[Entry], advance: Callable[[], object]
    ) -> AsyncIterator[Entry]:
        """Posts with an unclear date wait, so that a question about it costs no scoring."""
        waiting, dates = [], []
        async for entry in entries:
            if entry.number % 1000 == 0:
                await asyncio.sleep(0)  # the model may be waiting to hand over results
            if (fields := self._take(entry)) is None:
                advance()
                continue
            if date := "" if native_reader(fields) else date_in(fields):
                entry = entry._replace(record=to_json(fields | {"created_at": date}))
                dates.append((entry.number, date))
            if len({*filter(None, read_date(date))}) > 1:
                waiting.append(entry)
            else:
                yield entry
        if waiting:
            self._times(dates)
        for entry in waiting:
            yield entry

    def _take(self, entry: Entry) -> Fields | None:
        """Returns a record that needs the model."""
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
            self._deleted.update(event.id for event in events if isinstance(event, Deleted))
            return fields
        if not judged and not self._names_no_term(fields):
            return fields
        post_id = str(fields.get("id") or entry.number)
        text = self._texts.get(post_id) or unguarded(fields.get("text") or _in_meta(fields))
        self._add(entry, post_id, text, date_in(fields), judged or Judged(""))
        return None

    def _names_no_term(self, fields: Fields) -> bool:
        if not self._terms or fields.get("images") or fields.get("video"):
            return False
        return isinstance(text := fields.get("text"), str) and not self._terms.found_in(text)

    def _add(self, entry: Entry, post_id: str, text: str | None, date: str, judged: Judged) -> None:
        texts = text, judged.transcript, judged.image_text
        said = excerpt(*texts, terms=self._terms, chars=EXCERPT_CHARS)
        if (key := (post_id, date, said)) in self._read:
            self._counts["repeated"] += 1
            return
        own = {self._names.get(folded(found.term), found.term): found for found in judged.targets}
        named = [self._names.get(folded(name), name) for name in judged.terms]
        if self._terms:
            self._scored_with.update(self._bare.intersection(named))
            trusted = self._bare if said else self._terms.definitions
            named = [name for name in own if name in trusted]
            if len(self._scored_with) < len(self._terms.definitions):
                named += self._terms.found_in(*texts)
        verdicts = [(n, (to := own.get(n, judged)).label, to.score) for n in dict.fromkeys(named)]
        post = Heard(post_id, None, verdicts, said, feelings_of(judged.tags))
        by_tone = tuple(name for name in named if name not in own)
        self._read[key] = _Read(post, entry.number, date, judged.label, judged.score, by_tone)

    def _settled(self, found: _Read, typical: Mapping[str, float]) -> Verdicts:
        """A label that came without a score takes the post's, or else that of such posts."""
        unnamed = self._scored_with.intersection(found.by_tone)
        self._counts["by tone"] += not unnamed.issuperset(found.by_tone)
        verdicts = []
        for term, label, score in found.post.verdicts:
            likely = found.score if label == found.label else typical.get(label)
            verdicts += (
                [] if term in unnamed else [(term, label, likely if score is None else score)]
            )
        return verdicts

    def _times(self, others: list[tuple[int, str]]) -> list[datetime | None]:
        written = [(found.line, found.date) for found in self._read.values()]
        return read_dates(written + others, self._zone, self._order)

    def _refuse(self, entry: Entry, message: str) -> None:
        self._counts["refused"] += 1
        self._first_refusal = self._first_refusal or f" (line {entry.number}: {message[:200]})"

    def _notes(self, read: list[_Read]) -> Iterator[str]:
        if refused := self._counts["refused"]:
            yield f"Records that could not be scored: {refused:,}{self._first_refusal}."
        if repeated := self._counts["repeated"]:
            yield f"Repeated records, counted once: {repeated:,}."
        if by_tone := self._counts["by tone"]:
            yield (
                f"Posts that were scored without these terms, and count by their overall tone: "
                f"{by_tone:,}. A report on the unscored file judges each term."
            )
        if not any(found.post.text for found in read):
            yield "The results have no text. For themes, give the scored posts with --texts FILE."
            counted = {term for found in read for term, *_ in found.post.verdicts}
            if absent := [name for name in self._terms.names if name not in counted]:
                yield (
                    f"No result was scored for {', '.join(map(repr, absent))}. Without the text, "
                    "it is unknown whether no post names it or `score` was not given it."
                )
        if not any(found.date for found in read):
            yield "No post has a date. Name its column with --column created_at=HEADER."
        elif undated := [found for found in read if not found.post.time]:
            first = next((found for found in undated if found.date), undated[0])
            yield (
                f"Posts without a readable date, which count only in the totals: {len(undated):,} "
                f"(line {first.line}: {first.date[:50]!r})."
            )


def _typical_scores(read: list[_Read]) -> dict[str, float]:
    scores = defaultdict(list)
    for found in read:
        if found.score is not None:
            scores[found.label].append(found.score)
    return {label: round(fmean(found), DECIMALS) for label, found in scores.items()}


async def texts_by_id(entries: AsyncIterator[Entry], settings: ScoringSettings) -> dict[str, str]:
    """Under the ids that `score` gives them."""
    texts: dict[str, str] = {}
    async for entry in entries:
        for post in parse_events(entry.record, settings):
            if isinstance(post, Post) and post.text:
                ids = [post.id] if post.id else [str(entry.number), f"row:{entry.number}"]
                texts |= dict.fromkeys(ids, post.text)
    return texts


def _in_meta(fields: Fields) -> object:
    return meta.get("text") if isinstance(meta := fields.get("meta"), dict) else None
