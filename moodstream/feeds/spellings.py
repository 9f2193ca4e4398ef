"""Where one spelling of a term stands in a text."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, islice

import regex

from moodstream.feeds.folding import folded
from moodstream.feeds.unicode import Span

# Thai, Lao, Khmer, kana, Chinese and Hangul put no space after a word, so they bound any term.
_UNSPACED = "\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTERS = regex.compile(rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+", regex.V1)
_LINK = re.compile(r"https?://[!-\[\]-~]*")
_TAG = re.compile(r"[#@](\w+)")
_HUMP = regex.compile(r"(?<=\p{Ll})(?=[\p{Lu}0-9])|(?<=\p{Lu})(?=\p{Lu}\p{Ll})")
_GAPS = re.compile(r"[\s_'-]+")
# "And", "so", "with", "for", "like" and "the" are written as part of the next word.
_ARABIC_PREFIX = re.compile("[وف]?(?:[بلك]|[بك]?ال|لل)?")
_ARABIC = re.compile("[\u0621-\u064a]")
# A shorter term is too often a piece of some other word.
FEWEST_LETTERS_IN_A_RUN = 4
MOST_TAGS_GUESSED = 100
LONGEST_RUN_GUESSED = 40
COMMON_WORDS = 25_000
_SHORT_WORDS = {"i", "my", "no", "go", "is", "in", "at", "on", "to", "of", "up", "we", "uk", "us"}


class Searched:
    """A text folded for searching, followed by its tags as words: #AcmeFail speaks of Acme."""

    def __init__(self, text: str) -> None:
        self._source = _LINK.sub(lambda link: " " * len(link[0]), text)
        self._tags = list(_TAG.finditer(self._source))
        self._humped = [tag for tag in self._tags if _HUMP.search(tag[1])]
        parts = [folded(self._source), *(folded(_HUMP.sub(" ", tag[1])) for tag in self._humped)]
        self.text, self.key = "\0".join(parts), _GAPS.sub("", parts[0])
        self._part_ends = list(accumulate(len(part) + 1 for part in parts))

    @cached_property
    def runs(self) -> list[tuple[str, Span]]:
        """The stretches of its tags in which no words are marked, each with its tag."""
        found = (
            (run, tag.span())
            for tag in self._tags
            for run in re.findall("[a-z]+", folded(_HUMP.sub(" ", tag[1])))
            if len(run) <= LONGEST_RUN_GUESSED
        )
        return list(islice(found, MOST_TAGS_GUESSED))

    def origin(self, start: int, end: int) -> Span:
        if part := bisect_right(self._part_ends, start):
            return self._humped[part - 1].span()
        if self._source.isascii():
            return start, end
        ends = self._letter_ends
        return bisect_right(ends, start), max(
            bisect_right(ends, end), bisect_right(ends, end - 1) + 1
        )

    @cached_property
    def _letter_ends(self) -> list[int]:
        return list(accumulate(len(folded(letter)) for letter in self._source))


class Spelling:
    def __init__(self, text: str) -> None:
        self._words = folded(text).split()
        # A text can hold the spelling only if its own key holds this one.
        self.key = _GAPS.sub("", "".join(self._words))
        self._is_long = len(self.key) >= FEWEST_LETTERS_IN_A_RUN

    def places(self, searched: Searched) -> Iterator[Span]:
        """As whole words, also where they are run together with others in a hashtag or handle."""
        yield from self._as_words(searched)
        # Letters without a vowel, such as BMW, are no piece of a word.
        if self._is_long or re.fullmatch("[b-df-hj-np-tv-xz]{3}", self.key):
            for run, tag in searched.runs:
                if self.key in run and self.key != run and _is_word_in(run, self.key):
                    yield tag

    def cover(self, searched: Searched) -> Iterator[Span]:
        """As an exclusion, which needs no proof that it is a word in a tag."""
        yield from self._as_words(searched)
        yield from (tag for run, tag in searched.runs if self.key in run)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(r"[\s_-]*+".join(map(_word_pattern, self._words)))

    def _as_words(self, searched: Searched) -> Iterator[Span]:
        """Bounds are not in the pattern itself, which would then take milliseconds to compile."""
        text, at = searched.text, 0
        while self._words and (match := self._pattern.search(text, at)):
            start, end = match.span()
            if self._starts_word(text, start) and not _joins_letters(text, end):
                yield searched.origin(start, end)
                at = end
            else:
                word = _LETTERS.match(text, start)
                at = word.end() if word else start + 1

    def _starts_word(self, text: str, at: int) -> bool:
        # Some exports write a line break as a backslash and an n.
        if not _joins_letters(text, at) or text.endswith("\\n", 0, at):
            return True
        return bool(self._is_long and _ARABIC.match(text, at)) and any(
            _ARABIC_PREFIX.fullmatch(text, start, at) and not _joins_letters(text, start)
            for start in range(max(at - 4, 0), at)
        )


def variants(spelling: str) -> list[Spelling]:
    """Also as German is typed without umlauts, and as Arabic's "the" is after "for"."""
    texts = [spelling]
    if re.search("[äöü]", lower := spelling.lower()):
        texts.append(lower.replace("ä", "ae").replace("ö", "oe").replace("ü", "ue"))
    if spelling.startswith("ال") and len(spelling) > FEWEST_LETTERS_IN_A_RUN:
        texts.append(f"لل{spelling[2:]}")
    return list(map(Spelling, texts))


def _word_pattern(word: str) -> str:
    """Apostrophes come and go in McDonald's and L'Oréal, but "she'll" is not Shell."""
    if not word.isalpha():
        return re.sub(r"(?<=\w)'(?=\w)", "'?", re.escape(word))
    if len(word) <= FEWEST_LETTERS_IN_A_RUN:
        return word
    return re.sub("^[dlo]|.(?=s$)", r"\g<0>'?", word)


def _joins_letters(text: str, at: int) -> bool:
    found = _LETTERS.match(text, at - 1, at + 1) if at else None
    return found is not None and len(found[0]) == 2


@lru_cache(10_000)
def _is_word_in(run: str, key: str) -> bool:
    """If the rest is common English, and no fewer words explain the run, as "pineapple" does."""
    import wordninja  # here, since its word list takes a moment to load

    before, _, after = run.partition(key)
    rest = [word for side in (before, after) if side for word in wordninja.split(side)]
    return _common_words().issuperset(rest) and len(wordninja.split(run)) > len(rest)


@lru_cache(1)
def _common_words() -> frozenset[str]:
    import wordninja

    by_frequency = islice(wordninja.DEFAULT_LANGUAGE_MODEL._wordcost, COMMON_WORDS)
    return frozenset(word for word in by_frequency if len(word) > 2) | _SHORT_WORDS
