"""Finding watched terms, and a post's own targets, in its text."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import accumulate, islice
from typing import NamedTuple, Self

from moodstream.feeds.folding import folded
from moodstream.feeds.spellings import Searched, Spelling, variants
from moodstream.feeds.unicode import Span, readable

MOST_TERMS = 1000
MOST_OCCURRENCES = 32
# Up to here, as for a post's own targets, looking for each is quicker than building an automaton.
FEW_SPELLINGS = 100


class _Term(NamedTuple):
    name: str
    spellings: list[Spelling]
    exclusions: list[Spelling]

    def spans(self, searched: Searched) -> list[Span]:
        excluded = sorted(span for other in self.exclusions for span in other.cover(searched))
        reach = list(accumulate((end for _, end in excluded), max))

        def counts(span: Span) -> bool:
            before = bisect_right(excluded, span[0], key=lambda found: found[0])
            return not before or reach[before - 1] < span[1]

        found = {
            span
            for spelling in self.spellings
            if spelling.key in searched.key
            for span in islice(filter(counts, spelling.places(searched)), MOST_OCCURRENCES)
        }
        return sorted(found)[:MOST_OCCURRENCES]


class Terms:
    def __init__(self, listing: str) -> None:
        """Commas part terms, and `|` a term's spellings, of which the first is its name.

        A spelling that starts with `-` is an exclusion. Raises ValueError for one that is idle.
        """
        self.definitions: dict[str, str] = {}
        terms: dict[str, _Term] = {}
        first_names: dict[str, str] = {}
        for definition in listing.split(","):
            if parts := [found for part in definition.split("|") if (found := part.strip())]:
                term = _parsed(parts)
                # `ACME` beside `acme` is more spellings of that term.
                name = first_names.setdefault(term_key(term.name), term.name)
                if name in terms:
                    parts = [*dict.fromkeys([*self.definitions[name].split("|"), *parts])]
                    term = _parsed(parts)
                terms[term.name], self.definitions[term.name] = term, "|".join(parts)
        if len(terms) > MOST_TERMS:
            raise ValueError(f"over the limit of {MOST_TERMS:,} terms")
        self._terms = list(terms.values())

    @classmethod
    def literal(cls, names: Iterable[str]) -> Self:
        """Each name as it stands, with no character special."""
        terms = cls("")
        terms._terms = [_Term(name, _spellings([name]), []) for name in dict.fromkeys(names)]
        return terms

    def __bool__(self) -> bool:
        return bool(self._terms)

    @property
    def names(self) -> list[str]:
        return [term.name for term in self._terms]

    @property
    def spellings(self) -> list[str]:
        parts = (part for found in self.definitions.values() for part in found.split("|"))
        return [part for part in parts if not part.startswith("-")]

    @property
    def listing(self) -> str:
        return ",".join(self.definitions.values())

    def called(self, name: str) -> str | None:
        """The term that has this as its name, or else as a spelling."""
        return self._by_spelling.get(term_key(name))

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        spelt = {
            term_key(spelling): name
            for name, definition in self.definitions.items()
            for spelling in definition.split("|")
        }
        return spelt | {term_key(name): name for name in self.names}

    def found_in(self, *texts: str | None) -> list[str]:
        return list(self.spans_in(readable("\0".join(filter(None, texts)))))

    def spans_in(self, text: str) -> dict[str, list[Span]]:
        """The first places, in order, of each term that a `readable` text names."""
        searched = Searched(text)
        candidates = (self._terms[at] for at in self._candidates(searched.key))
        return {term.name: spans for term in candidates if (spans := term.spans(searched))}

    @cached_property
    def _candidates(self) -> Callable[[str], list[int]]:
        """Which terms a text may name, from one pass over it."""
        by_key = defaultdict(list)
        for at, term in enumerate(self._terms):
            for spelling in term.spellings:
                by_key[spelling.key].append(at)
        if len(by_key) <= FEW_SPELLINGS:
            return lambda text: sorted({at for k in by_key if k in text for at in by_key[k]})
        from ahocorasick_rs import AhoCorasick  # here, since training may run without it

        find, always = AhoCorasick(filter(None, by_key)).find_matches_as_strings, by_key[""]
        return lambda text: sorted(
            {at for key in set(find(text, overlapping=True)) for at in by_key[key]}.union(always)
        )


def term_key(name: str) -> str:
    """The same for every way to type a term's name."""
    return " ".join(folded(readable(name)).split())


def _parsed(parts: list[str]) -> _Term:
    wanted = [part for part in parts if not part.startswith("-")]
    unwanted = [part for part in parts if part.startswith("-")]
    example = "as in 'united|-manchester united'"
    if not wanted:
        raise ValueError(f"{parts[0]!r} excludes from no term: join it to one with |, {example}")
    spellings = _spellings(wanted)
    for part in unwanted:
        if not any(own.key in other.key for own in spellings for other in _spellings([part[1:]])):
            raise ValueError(
                f"{part!r} would exclude nothing: give the whole phrase, "
                f"with {wanted[0]!r} in it, {example}"
            )
    return _Term(wanted[0], spellings, _spellings(part[1:] for part in unwanted))


def _spellings(texts: Iterable[str]) -> list[Spelling]:
    return [spelling for text in texts for spelling in variants(readable(text))]
