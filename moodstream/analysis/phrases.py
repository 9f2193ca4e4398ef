"""The phrases that set some posts apart from others."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import pairwise
from typing import NamedTuple

from moodstream.analysis.words import BREAK, Word, Wording

FEWEST_POSTS = 3
SMALLEST_RATIO = 2
# A phrase takes in the next word if this share of its posts have it.
AGREEMENT = 0.75
LONGEST_PHRASE_WORDS = 8
# Words without a meaning of their own that a phrase needs: "on hold", "no refund", "logged out".
_DENIALS = {"no", "not", "never", "can't", "cannot", "won't", "don't", "doesn't", "without"}
_DENIALS |= {"sin", "sem", "não", "sans", "pas", "kein", "keine", "nicht", "non", "senza", "не"}
_LEADING = {"on", "out", *_DENIALS}
_TRAILING = {"out", "off", "up", "down", "back", "twice"}

Stems = tuple[str, ...]


class Phrase(NamedTuple):
    text: str
    stems: Stems  # of its telling words
    posts: set[int]  # those that have it
    merit: float


class Usual:
    """How many of the posts to compare with have each word and pair."""

    def __init__(self, posts: Iterable[Wording]) -> None:
        self.posts, self.counts = 0, Counter[Stems]()
        for found in posts:
            self.posts += 1
            self.counts.update(_cores(found))


class Phrases:
    def __init__(self, posts: Sequence[Wording], copies: Sequence[int], usual: Usual) -> None:
        self._wordings, self._copies, self._usual = posts, copies, usual
        self._posts = sum(copies)
        self._holders: dict[Stems, set[int]] = defaultdict(set)
        for at, found in enumerate(posts):
            for core in _cores(found):
                self._holders[core].add(at)

    def best(self, most: int) -> list[Phrase]:
        """Half are of one telling word and half of two, and they may share words."""
        merits = {core: self._merit(core, self._count(at)) for core, at in self._holders.items()}
        phrases: dict[str, Phrase] = {}
        for is_pair in (True, False):
            cores = (core for core in merits if merits[core] and (len(core) > 1) == is_pair)
            for core in nlargest(most // 2, cores, lambda core: (merits[core], core)):
                words, stems, holders = self._grown(core)
                text = _joined(words)
                phrases.setdefault(text, Phrase(text, stems, holders, merits[core]))
        return sorted(phrases.values(), key=lambda phrase: -phrase.merit)

    def _count(self, posts: Iterable[int]) -> int:
        return sum(self._copies[at] for at in posts)

    def _merit(self, core: Stems, posts: int) -> float:
        """Its part in the divergence of these posts from the usual ones."""
        # With few usual posts, a word is taken to be in one of a thousand.
        usual_share = (self._usual.counts[core] + 0.5) / (self._usual.posts + 500)
        usual_share = max(usual_share, self._usual.counts[core] / max(self._usual.posts, 1))
        ratio = posts / self._posts / usual_share
        if posts < FEWEST_POSTS or ratio < SMALLEST_RATIO:
            return 0
        return posts * math.log(ratio)

    def _grown(self, core: Stems) -> tuple[list[Word], Stems, set[int]]:
        """The core with the words that mostly stand around it, their stems, and their posts."""
        places = {at: _place(core, self._wordings[at]) for at in self._holders[core]}
        fewest = AGREEMENT * self._count(places)
        first, end, holders = 0, len(core), set(places)

        def word(at: int, offset: int) -> Word:
            words = self._wordings[at].words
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
        telling = {at - places[model] - first for at in self._wordings[model].telling}
        kept = [at for at in range(len(words)) if at in telling]
        start, stop = kept[0], kept[-1] + 1
        while start and words[start - 1].text in _LEADING:
            start -= 1
        stop += stop < len(words) and words[stop].text in _TRAILING
        stems = [(first + at, words[at].stem) for at in range(start, stop)]
        holders = {at for at in places if all(word(at, o).stem == stem for o, stem in stems)}
        # Denials vary in their words, and without one the phrase would say the opposite.
        leads = Counter(word(at, first + start - 1) for at in sorted(holders))
        denials = Counter({found: n for found, n in leads.items() if found.text in _DENIALS})
        lead = [denials.most_common(1)[0][0]] if 2 * denials.total() > len(holders) else []
        return [*lead, *words[start:stop]], tuple(words[at].stem for at in kept), holders


def distinct(phrases: Iterable[Phrase]) -> Iterator[Phrase]:
    """Those that repeat no word of an earlier one."""
    said = set[str]()
    for phrase in phrases:
        if said.isdisjoint(phrase.stems):
            said.update(phrase.stems)
            yield phrase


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


def _joined(words: list[Word]) -> str:
    """Without the spaces that a script does not have."""
    text = words[0].text
    for before, word in pairwise(words):
        text += word.text if before.is_unspaced or word.is_unspaced else f" {word.text}"
    return text
