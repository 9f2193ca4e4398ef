"""Which window counts a post, and in what form. The order of arrival makes no difference."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import msgspec
import numpy as np

from moodstream.analysis.tally import Tally, tally
from moodstream.stream.trends.mentions import Copy, Verdicts

# Copies of an id that lie this many windows apart are still one post.
REACH = 30
# Past this, a window keeps a post without terms only if it is already known to be an edit.
MOST_UNNAMED = 100_000


class Held(msgspec.Struct, array_like=True, gc=False):
    rank: int
    offset: int  # of its mention, which has its text
    verdicts: Verdicts

    @property
    def terms(self) -> list[str]:
        return [term for term, *_ in self.verdicts]


_pack, _unpack = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(Held).decode


@dataclass
class _Window:
    named: dict[int, bytes] = field(default_factory=dict)  # packed, at a third of the size
    unnamed: "array[int]" = field(default_factory=partial(array, "q"))  # key, rank, key, rank...
    news: set[int] = field(default_factory=set)
    replaced: dict[int, set[str]] = field(default_factory=dict)  # the terms named before that news
    tallies: dict[str, Tally] | None = None


class Windows:
    """A post counts in the first window in which it named a term, as its latest edit reads.

    A window's figures are right if all copies within REACH of it have been added.
    """

    def __init__(self, most_unnamed: int = MOST_UNNAMED) -> None:
        self._most_unnamed = most_unnamed
        self._windows: dict[int, _Window] = {}

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(self._windows))

    def __contains__(self, number: int) -> bool:
        return number in self._windows

    def add(self, number: int, copy: Copy, offset: int, *, is_news: bool) -> None:
        if (window := self._windows.get(number)) is None:
            window = self._windows[number] = _Window()
        if copy.mention:
            known = _unpack(window.named[copy.key]) if copy.key in window.named else None
            if known is None or copy.rank >= known.rank:
                window.named[copy.key] = _pack(Held(copy.rank, offset, copy.mention.verdicts))
            if known and is_news:
                window.replaced.setdefault(copy.key, set()).update(known.terms)
        elif len(window.unnamed) < 2 * self._most_unnamed or any(
            copy.key in other.named for _, other in self._between(number - REACH, number)
        ):
            window.unnamed.extend((copy.key, copy.rank))
        else:
            return
        if is_news:
            window.news.add(copy.key)

    def drop(self, numbers: range) -> None:
        for number in numbers:
            self._windows.pop(number, None)

    def take_news(self, number: int) -> dict[int, set[str]]:
        """The windows, and their terms, whose figures the news of this one may have changed."""
        if (window := self._windows.get(number)) is None:
            return {}
        news, terms = window.news, defaultdict(set, window.replaced)
        window.news, window.replaced = set(), {}
        holders: dict[int, set[int]] = {}
        for at, other in self._between(number - REACH, number + REACH):
            if keys := other.named.keys() & news:
                holders[at], other.tallies = keys, None
                for key in keys:
                    terms[key].update(_unpack(other.named[key]).terms)
        return {at: set().union(*map(terms.__getitem__, keys)) for at, keys in holders.items()}

    def posts(self, number: int) -> list[Held]:
        if (window := self._windows.get(number)) is None:
            return []
        own = set(window.named)
        for _, earlier in self._between(number - REACH, number - 1):
            own -= earlier.named.keys() & own
        latest = {key: _unpack(window.named[key]) for key in own}
        for _, later in self._between(number + 1, number + REACH):
            latest |= {key: _unpack(later.named[key]) for key in later.named.keys() & own}
        keys = np.fromiter(own, np.int64)
        for _, later in self._between(number, number + REACH) if own else ():
            unnamed = np.array(later.unnamed).reshape(-1, 2)
            for key, rank in unnamed[np.isin(unnamed[:, 0], keys)].tolist():
                if rank > latest[key].rank:
                    latest[key] = Held(rank, -1, [])
        return [post for post in latest.values() if post.verdicts]

    def tallies(self, number: int) -> dict[str, Tally]:
        if (window := self._windows.get(number)) is None:
            return {}
        if window.tallies is None:
            by_term = defaultdict(list)
            for post in self.posts(number):
                for term, label, score in post.verdicts:
                    by_term[term].append((label, score))
            window.tallies = {term: tally(verdicts) for term, verdicts in by_term.items()}
        return window.tallies

    def _between(self, first: int, last: int) -> Iterator[tuple[int, _Window]]:
        return ((at, self._windows[at]) for at in range(first, last + 1) if at in self._windows)
