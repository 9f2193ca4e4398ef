"""Finding watched terms, and a post's own targets, in its text."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from typing import Self

from moodstream.feeds.unicode import Span, readable

# Thai, Lao, Khmer, kana, Chinese and Hangul put no space after a word, so they bound any term.
_UNSPACED = "\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = re.compile(f"[^\\W_{_UNSPACED}]")
_LETTERS = re.compile(f"{_LETTER.pattern}+")
_LINK = re.compile(r"https?://[!-~]*")
_TAG = re.compile(r"[#@](\w+)")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z])")
MOST_TERMS = 1000
MOST_OCCURRENCES = 32


class Terms:
    def __init__(self, listing: str) -> None:
        """Commas part terms, and `|` a term's spellings, of which the first is its name."""
        self._patterns: dict[str, list[tuple[str, re.Pattern[str]]]] = {}
        for term in listing.split(","):
            if spellings := [found for part in term.split("|") if (found := part.strip())]:
                self._patterns[spellings[0]] = list(_patterns(spellings))
        if len(self._patterns) > MOST_TERMS:
            raise ValueError(f"over the limit of {MOST_TERMS:,} terms")

    @classmethod
    def literal(cls, names: Iterable[str]) -> Self:
        """Each name as it stands, with no character special."""
        terms = cls("")
        terms._patterns = {name: list(_patterns([name])) for name in names}
        return terms

    def __bool__(self) -> bool:
        return bool(self._patterns)

    @property
    def names(self) -> list[str]:
        return list(self._patterns)

    def found_in(self, *texts: str | None) -> list[str]:
        return list(self.spans_in(readable("\0".join(filter(None, texts)))))

    def spans_in(self, text: str) -> dict[str, list[Span]]:
        """The first places, in order, of each term that a `readable` text names."""
        searched, found = _Searched(text), {}
        for name, patterns in self._patterns.items():
            spans = {
                searched.origin(*match.span())
                for word, pattern in patterns
                if word in searched.text
                for match in islice(_whole_words(pattern, searched.text), MOST_OCCURRENCES)
            }
            if spans:
                found[name] = sorted(spans)[:MOST_OCCURRENCES]
        return found


class _Searched:
    """A text folded for searching, followed by its tags as words: #AcmeFail speaks of Acme."""

    def __init__(self, text: str) -> None:
        text = _LINK.sub(lambda link: " " * len(link[0]), text)
        self._tags = [tag for tag in _TAG.finditer(text) if _HUMP.search(tag[1])]
        parts = [_folded(text), *(_folded(_HUMP.sub(" ", tag[1])) for tag in self._tags)]
        self.text = "\0".join(parts)
        self._part_ends = list(accumulate(len(part) + 1 for part in parts))
        # Folding turns some letters, such as ß, into two.
        grown = len(parts[0]) != len(text)
        self._letter_ends = list(accumulate(len(_folded(c)) for c in text)) if grown else None

    def origin(self, start: int, end: int) -> Span:
        if part := bisect_right(self._part_ends, start):
            return self._tags[part - 1].span()
        if (ends := self._letter_ends) is None:
            return start, end
        return bisect_right(ends, start), bisect_right(ends, end - 1) + 1


def _folded(text: str) -> str:
    return text.casefold().replace("’", "'")


def _patterns(spellings: list[str]) -> Iterator[tuple[str, re.Pattern[str]]]:
    """Each with its longest word, which rules most texts out far quicker."""
    for spelling in spellings:
        if words := _folded(readable(spelling)).split():
            yield max(words, key=len), re.compile(r"[\s_-]*+".join(map(re.escape, words)))


def _whole_words(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Not in the pattern itself, which would then take milliseconds to compile."""

    def joins_letters(at: int) -> bool:
        return bool(at and _LETTER.match(text, at - 1) and _LETTER.match(text, at))

    at = 0
    while match := pattern.search(text, at):
        if joins_letters(match.start()) or joins_letters(match.end()):
            word = _LETTERS.match(text, match.start())
            at = word.end() if word else match.start() + 1
        else:
            yield match
            at = match.end()
