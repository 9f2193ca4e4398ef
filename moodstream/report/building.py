"""A report from a store, a part at a time, so that a page can take only what it shows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import tzinfo

from sqlalchemy import Connection

from moodstream.analysis.periods import STRAY_SHARE, Period, Periods, without_strays
from moodstream.analysis.series import DAY
from moodstream.analysis.tally import Tally
from moodstream.analysis.themes import Themes
from moodstream.models.embedding.embedder import Embedder
from moodstream.records.results import DECIMALS
from moodstream.records.trends import milliseconds, moment
from moodstream.report.data import Part, PeriodFigures, Previous, Report, TermReport, Theme
from moodstream.report.summary import summary_of
from moodstream.store import counts, themes
from moodstream.store.alerts import kept_alerts
from moodstream.store.categories import MOST_CATEGORIES
from moodstream.store.database import Store, now_ms
from moodstream.store.filters import Filter
from moodstream.store.schema import NO_TERM
from moodstream.store.search import Mention, page

# The terms with the most posts get themes, and each alert of the latest gets its reasons.
MOST_SECTIONS, MOST_EXPLAINED = 20, 30
MOST_PARTS, MOST_REACH = 12, 5
# So many posts are embedded for one report. Larger themes are then counted from a sample.
EMBEDDED = 3000
LEANINGS = ("negative", "positive")


class Builder:
    def __init__(
        self,
        store: Store,
        wanted: Filter,
        terms: Mapping[int, str],
        zone: tzinfo,
        period: Period | None,
    ) -> None:
        self._store, self.terms, self._zone, self._period = store, terms, zone, period
        self.wanted = replace(wanted, terms=[*terms], counted=True)
        self.before: Filter | None = None
        if since := wanted.since_ms:
            length = max((wanted.until_ms or now_ms()) - since, 0)
            self.before = replace(self.wanted, since_ms=max(since - length, 0), until_ms=since)
        self.found: dict[tuple[int, str], Themes] = {}

    def figures(self, source: str, *, quick: bool = False) -> Report:
        """If `quick`, a post counts in `posts` once for each of its terms."""
        wanted, notes = self.wanted, list[str]()
        with self._store.reading() as connection:
            span = self._charted_span(connection, notes)
            samples = [*map(moment, counts.some_times(connection, wanted))]
            periods = Periods([*map(moment, span or ())], samples, self._zone, self._period)
            whole, by_period = counts.tallies_and_periods(
                connection, wanted, [*map(milliseconds, periods.edges)]
            )
            (report := self._with_previous(connection, source, whole)).notes = notes
            left_out = counts.left_out(connection, wanted)
            if not quick and len(self.terms) > 1:
                report.posts = counts.count_posts(connection, wanted)
            others = replace(wanted, terms=[NO_TERM], counted=False)
            if (
                not quick
                and NO_TERM not in self.terms
                and (unnamed := counts.count_rows(connection, others))
            ):
                report.notes.append(f"Posts that name none of the terms: {unnamed:,}.")
        if span and wanted.since_ms:
            has_earlier = any(term.previous and term.previous.posts for term in report.terms)
            report.notes += self._note_on_reach(span[0], has_earlier)
        report.period = periods.period
        if periods:
            report.start, report.end = periods.edges[0], periods.edges[-1]
        for term, own in zip(self.terms, report.terms, strict=True):
            starts = zip(periods.edges, by_period, strict=False)
            own.periods = [PeriodFigures(start, **_figures(found[term])) for start, found in starts]
            own.left_out = dict(left_out[term])
        return report

    def _charted_span(self, connection: Connection, notes: list[str]) -> tuple[int, int] | None:
        """A few stray dates, far from all the others, are left outside."""
        wanted = self.wanted
        span = counts.extent(connection, wanted)
        skipped = int(counts.count_rows(connection, wanted) * STRAY_SHARE)
        if not span or not (usual := counts.extent(connection, wanted, skipped)):
            return span
        first, last = without_strays(*usual)
        if first <= span[0] and span[1] <= last:
            return span
        near = replace(wanted, since_ms=max(first, span[0]), until_ms=min(last, span[1]) + 1)
        outside = replace(wanted, until_ms=near.since_ms), replace(wanted, since_ms=near.until_ms)
        strays = sum(counts.count_posts(connection, side) for side in outside)
        notes.append(
            f"Posts dated far from all others, which count only in the totals: {strays:,}."
        )
        return counts.extent(connection, near)

    def _note_on_reach(self, first_ms: int, has_earlier: bool) -> Iterator[str]:
        """Whether the posts cover what was asked for, and the period that it is compared with."""
        assert self.before and self.wanted.since_ms
        with self._store.reading() as connection:
            span = counts.extent(connection, replace(self.wanted, since_ms=None, until_ms=None))
        begin = span[0] if span else first_ms
        slack = min((self.wanted.since_ms - (self.before.since_ms or 0)) // 4, 2 * DAY)
        day = f"{moment(begin).astimezone(self._zone):%-d %B %Y, %H:%M}"
        if begin > self.wanted.since_ms + slack:
            yield f"The posts begin only on {day}, later than was asked for."
        elif has_earlier and begin > (self.before.since_ms or 0) + slack:
            yield f"The posts begin on {day}, so the period before is only partly covered."

    def of_term(self, term: int, label: str | None = None, *, before: bool = False) -> Filter:
        wanted = self.before if before and self.before else self.wanted
        return replace(wanted, terms=[term], labels=[label] if label else wanted.labels)

    def totals(self, source: str) -> Report:
        """Without periods, which are most of the work."""
        with self._store.reading() as connection:
            return self._with_previous(connection, source, counts.tallies(connection, self.wanted))

    def _with_previous(
        self, connection: Connection, source: str, whole: dict[int, Tally]
    ) -> Report:
        before = counts.tallies(connection, self.before) if self.before else {}
        voices, earlier = (
            sum(tally.posts for tally in found.values()) for found in (whole, before)
        )
        terms = [
            TermReport(
                term=name,
                **_figures(whole[term]),
                share_of_voice=round(whole[term].posts / max(voices, 1), DECIMALS),
                previous=_previous(before[term], earlier) if self.before else None,
            )
            for term, name in self.terms.items()
        ]
        return Report(source=source, posts=voices, timezone=str(self._zone), terms=terms)

    def add_details(self, term: int, report: TermReport) -> None:
        report.emotions, report.most_reach = self.emotions(term), self.most_reach(term)
        report.sources, report.languages = self.parts(term, "source"), self.parts(term, "lang")
        report.categories = self.parts(term, "category", MOST_CATEGORIES)

    def emotions(self, term: int) -> dict[str, float]:
        with self._store.reading() as connection:
            return counts.emotions(connection, self.of_term(term))

    def most_reach(self, term: int) -> list[Mention]:
        with self._store.reading() as connection:
            rows = page(connection, self.of_term(term), "reach", MOST_REACH).rows
        return [row for row in rows if row.reach and not row.deleted]

    def parts(self, term: int, field: counts.Field, most: int = MOST_PARTS) -> list[Part]:
        with self._store.reading() as connection:
            found = counts.tallies_by(connection, self.of_term(term), field, most)
        return [Part(name, **_figures(tally)) for name, tally in found.items()]

    def add_alerts(
        self, report: Report, embed: Embedder | None, explained: int = MOST_EXPLAINED
    ) -> None:
        with self._store.reading() as connection:
            found = kept_alerts(connection, self.wanted)
        for kept in found[max(len(found) - explained, 0) :]:
            themes.with_reasons(self._store, embed, kept)
        for term, own in zip(self.terms, report.terms, strict=True):
            own.alerts = [kept.alert for kept in found if kept.term == term]

    def themes(
        self, term: int, label: str, embed: Embedder, embedded: int, known: Themes | None = None
    ) -> list[Theme]:
        """It makes about so many embeddings. With themes that are `known`, it only counts."""
        store, wanted = self._store, self.of_term(term, label)
        if self.wanted.labels and label not in self.wanted.labels:
            return []
        with store.reading() as connection:
            texts = themes.texts_in(connection, wanted)
            earlier = (
                themes.texts_in(connection, self.of_term(term, label, before=True))
                if self.before
                else []
            )
        sample = min(embedded, themes.SAMPLE)
        found = self.found[term, label] = known or themes.find_themes(
            store, embed, wanted, texts, sample
        )
        now = themes.count_themes(store, embed, found, texts, embedded)
        before = themes.count_themes(store, embed, found, earlier, embedded // 2)
        counted = [
            Theme(
                name,
                posts,
                examples,
                was if self.before else None,
                not (now.is_exact and before.is_exact),
            )
            for name, posts, examples, was in zip(
                found.names, now.posts, found.examples, before.posts, strict=True
            )
        ]
        return sorted(counted, key=lambda theme: -theme.posts)

    def whole(self, source: str, embed: Embedder) -> Report:
        report = self.figures(source)
        by_size = sorted(
            zip(self.terms, report.terms, strict=True), key=lambda pair: -pair[1].posts
        )
        for term, own in by_size:
            if own.posts:
                self.add_details(term, own)
        # From the smallest, which leave the rest of their share to the larger.
        groups = [
            (own.labels.get(label, 0), term, label, own)
            for term, own in by_size[:MOST_SECTIONS]
            for label in LEANINGS
        ]
        left = EMBEDDED
        for at, (size, term, label, own) in enumerate(sorted(groups, key=lambda group: group[:3])):
            share = max(left // (len(groups) - at), 100)
            own.themes[label] = self.themes(term, label, embed, share) if size else []
            left -= min(size, share)
        self.add_alerts(report, embed)
        report.summary = summary_of(report)
        return report


def _figures(tally: Tally) -> dict:
    return {"posts": tally.posts, "mean_score": tally.mean_score, "labels": tally.labels}


def _previous(tally: Tally, voices: int) -> Previous:
    return Previous(tally.posts, tally.mean_score, round(tally.posts / max(voices, 1), DECIMALS))
