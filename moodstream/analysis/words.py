"""A post's words, as phrases are made of them."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import regex

from moodstream.analysis.copies import ADDRESS
from moodstream.feeds.folding import folded
from moodstream.feeds.terms import Terms
from moodstream.feeds.unicode import readable

BREAK = "\n"  # no phrase runs across it
# In a script without spaces a word cannot be told, so each letter stands for one.
_UNSPACED = r"\p{Han}\p{Thai}\p{Lao}\p{Khmer}"
_KANA = r"\p{Hiragana}\p{Katakana}ー"
_SPACED = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}{_KANA}]]"
_TOKEN = regex.compile(
    rf"{_SPACED}(?:{_SPACED}|\p{{M}}|['’.:,](?=\d)(?<=\d.)|['’-](?={_SPACED}))*"
    rf"|[\p{{Katakana}}ー]+|\p{{Hiragana}}+|[{_UNSPACED}]\p{{M}}*|[^\s#$£€%]",
    regex.V1,
)
_FRAGMENT, _PARTICLE = regex.compile(f"[{_UNSPACED}]"), regex.compile(r"\p{Hiragana}")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|(?<!s)s|e)$")
_DOUBLED = re.compile(r"([a-z])\1$")


class Word(NamedTuple):
    stem: str
    text: str
    is_fragment: bool = False

    @property
    def is_unspaced(self) -> bool:
        return self.is_fragment or bool(regex.match(f"[{_KANA}]", self.text))


def _bare(word: str) -> str:
    return folded(word).replace("'", "")


def _empty_words() -> list[frozenset[str]]:
    listing = Path(__file__).with_name("empty_words.txt").read_text(encoding="utf-8")
    return [frozenset(map(_bare, language.split())) for language in listing.split("\n\n")[1:]]


_EMPTY_WORDS = _empty_words()


@lru_cache(100_000)
def _word(token: str) -> tuple[str, Word, bool]:
    """Its bare form, itself, and whether it can have a meaning."""
    bare = _bare(token)
    if not bare[:1].isalnum():
        return bare, Word(BREAK, token), False
    fragment = bool(_FRAGMENT.match(token))
    meaning = fragment or (len(bare) > 1 and not bare[0].isdigit() and not _PARTICLE.match(bare))
    # Enough to join "delay", "delays" and "delayed". It does other languages no harm.
    stem = _DOUBLED.sub(r"\1", _ENDING.sub("", bare)) if meaning else bare
    return bare, Word(stem, token.lower(), fragment), meaning


class Wording(NamedTuple):
    words: list[Word]
    telling: list[int]  # which of them can name a cause


def _masked(text: str, terms: Terms, mark: str) -> str:
    for spans in terms.spans_in(text).values() if terms else ():
        for start, end in spans:
            start -= text[start - 1 : start] in ("@", "#")
            text = text[:start] + mark.ljust(end - start) + text[end:]
    return ADDRESS.sub(mark, text)


def without_names(text: str, terms: Terms) -> str:
    """Nor links and handles."""
    return " ".join(_masked(readable(text), terms, " ").split()).removeprefix("RT :")


def wording(text: str, terms: Terms) -> Wording:
    """Of a `readable` text. Links, handles and the terms themselves only part its phrases."""
    found = [_word(token) for token in _TOKEN.findall(_masked(text, terms, "."))]
    bare = {form for form, *_ in found}
    # A word of grammar in one language has a meaning in another: "die", "war", "son".
    empty = max(_EMPTY_WORDS, key=lambda language: len(language & bare))
    telling = [at for at, (form, _, meaning) in enumerate(found) if meaning and form not in empty]
    return Wording([word for _, word, _ in found], telling)
