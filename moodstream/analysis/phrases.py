"""The phrases that set some posts apart from others, and the posts that show them best."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import heapify, heappop, heappush, nlargest
from itertools import pairwise
from typing import NamedTuple

from moodstream.analysis.words import BREAK, Word, Wording, repost_key, wording
from moodstream.feeds.terms import Terms
from moodstream.records.trends import Example

FEWEST_POSTS = 3
SMALLEST_RATIO = 2
CANDIDATES = 400
# A phrase takes in the next word if this share of its posts have it.
AGREEMENT = 0.75
LONGEST_PHRASE_WORDS = 8
# Words without a meaning of their own that a phrase needs: "on hold", "no refund", "logged out".
_LEADING = {"no", "not", "on", "out", "never", "can't", "cannot", "won't", "doesn't", "without"}
_LEADING |= {"sin", "sem", "não", "sans", "pas", "kein", "keine", "nicht", "non", "senza", "не"}
_TRAILING = {"out", "off", "up", "down", "back", "twice"}

Stems = tuple[str, ...]


class Said(NamedTuple):
    id: str
    text: str
    score: float | None


@dataclass
class _Original:
    """A post and its reposts."""

    said: Said
    wording: Wording
    copies: int = 1


class Phrase(NamedTuple):
    text: str
    posts: int
    examples: list[Example]


class Usual:
    """How many of the posts to compare with have each word and pair."""

    def __init__(self, texts: Iterable[str], terms: Terms) -> None:
        self.posts, self.counts = 0, Counter[Stems]()
        for text in texts:
            self.posts += 1
            self.counts.update(_cores(wording(text, terms)))


class Phrases:
    def __init__(self, posts: Iterable[Said], usual: Usual, terms: Terms) -> None:
        by_key: dict[str, _Original] = {}
        for said in posts:
            if (known := by_key.get(key := repost_key(said.text))) is not None:
                known.copies += 1
                known.said = min(known.said, said, key=lambda copy: len(copy.text))
            elif said.text:
                by_key[key] = _Original(said, wording(said.text, terms))
        self._originals, self._usual = list(by_key.values()), usual
        self._posts = self._count(range(len(self._originals)))
        counts = Counter[Stems]()
        for original in self._originals:
            for core in _cores(original.wording):
                counts[core] += original.copies
        best = set(
            nlargest(CANDIDATES, counts, lambda core: (self._merit(core, counts[core]), core))
        )
        self._holders: dict[Stems, set[int]] = defaultdict(set)
        for at, original in enumerate(self._originals):
            for core in best & _cores(original.wording):
                self._holders[core].add(at)

    def leading(self, most: int, examples: int, *, distinct: bool) -> list[Phrase]:
        """The best first. If `distinct`, each is judged by the posts that no better one has."""
        queue = [(-self._merit(c, self._count(found)), c) for c, found in self._holders.items()]
        heapify(queue)
        phrases: list[Phrase] = []
        explained, said = set[int](), set[str]()
        while queue and len(phrases) < most:
            promised, core = heappop(queue)
            left = self._holders[core] - explained
            repeats = said.issuperset(core) if distinct else not said.isdisjoint(_ends(core))
            if repeats or not (merit := self._merit(core, self._count(left))):
                continue
            if merit < -promised:
                heappush(queue, (-merit, core))
                continue
            words, holders = self._grown(core)
            said.update(word.stem for word in words)
            shown = self._telling((holders & left) or holders, examples)
            phrases.append(Phrase(_joined(words), self._count(holders), shown))
            if distinct:
                explained |= left
        return phrases

    def examples(self, phrases: Sequence[Phrase], most: int) -> list[Example]:
        """One for each phrase, and then the strongest of all."""
        found = [example for phrase in phrases for example in phrase.examples[:1]]
        found += self._telling(range(len(self._originals)), most)
        return list({example.id: example for example in found}.values())[:most]

    def _count(self, originals: Iterable[int]) -> int:
        return sum(self._originals[at].copies for at in originals)

    def _merit(self, core: Stems, posts: int) -> float:
        """Its part in the divergence of these posts from the usual ones."""
        # With few usual posts, a word is taken to be in one of a thousand.
        usual_share = (self._usual.counts[core] + 0.5) / (self._usual.posts + 500)
        usual_share = max(usual_share, self._usual.counts[core] / max(self._usual.posts, 1))
        ratio = posts / self._posts / usual_share
        if posts < FEWEST_POSTS or ratio < SMALLEST_RATIO:
            return 0
        return posts * math.log(ratio)

    def _grown(self, core: Stems) -> tuple[list[Word], set[int]]:
        """The core with the words that mostly stand around it, and the posts that have them."""
        places = {at: _place(core, self._originals[at].wording) for at in self._holders[core]}
        fewest = AGREEMENT * self._count(places)
        first, end, holders = 0, len(core), set(places)

        def word(at: int, offset: int) -> Word:
            words = self._originals[at].wording.words
            return words[place] if 0 <= (place := places[at] + offset) < len(words) else _EDGE

        def commonest(offset: int) -> set[int]:
            by_stem = defaultdict(set)
            for at in sorted(holders):
                by_stem[word(at, offset).stem].add(at)
            by_stem.pop(BREAK, None)
            return max(by_stem.values(), key=self._count, default=set())

        while end - first < LONGEST_PHRASE_WORDS:
            before, after = commonest(first - 1), commonest(end)
            if self._count(best := max(after, before, key=self._count)) < fewest:
                break
            first, end, holders = (
                (first, end + 1, best) if best is after else (first - 1, end, best)
            )
        forms = Counter(tuple(word(at, o) for o in range(first, end)) for at in sorted(holders))
        words, model = forms.most_common(1)[0][0], min(holders)
        telling = {at - places[model] - first for at in self._originals[model].wording.telling}
        kept = [at for at in range(len(words)) if at in telling]
        start, stop = kept[0], kept[-1] + 1
        while start and words[start - 1].text in _LEADING:
            start -= 1
        stop += stop < len(words) and words[stop].text in _TRAILING
        stems = [(first + at, words[at].stem) for at in range(start, stop)]
        holders = {at for at in places if all(word(at, o).stem == stem for o, stem in stems)}
        return list(words[start:stop]), holders

    def _telling(self, originals: Iterable[int], most: int) -> list[Example]:
        best = nlargest(
            most,
            (self._originals[at] for at in sorted(originals)),
            key=lambda found: (found.copies, abs(found.said.score or 0)),
        )
        return [Example(*found.said, found.copies) for found in best]


_EDGE = Word(BREAK, "")


def _cores(found: Wording) -> set[Stems]:
    return {core for _, core in _placed_cores(found)}


def _placed_cores(found: Wording) -> Iterator[tuple[int, Stems]]:
    """Each telling word, and each pair of them with up to two other words between."""
    words, stems = found.words, [word.stem for word in found.words]
    for at in found.telling:
        if not words[at].is_fragment:
            yield at, (stems[at],)
    for at, following in pairwise(found.telling):
        if following - at <= 3 and BREAK not in (pair := tuple(stems[at : following + 1])):
            yield at, pair


def _place(core: Stems, found: Wording) -> int:
    return next(at for at, other in _placed_cores(found) if other == core)


def _ends(core: Stems) -> Stems:
    return core[0], core[-1]


def _joined(words: list[Word]) -> str:
    """Without the spaces that a script does not have."""
    text = words[0].text
    for before, word in pairwise(words):
        text += word.text if before.is_unspaced or word.is_unspaced else f" {word.text}"
    return text
