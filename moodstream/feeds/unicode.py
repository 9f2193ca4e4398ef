"""A post's characters as its writer meant them, in linear time."""

import html
import re
import unicodedata

import regex
from ftfy import fix_encoding

Span = tuple[int, int]  # of characters

# Escaped twice ("&amp;amp;") is common. The semicolon is required, to spare "this&nothing".
_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,32};)")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Marks are sorted in quadratic time. No language stacks over 30 (Unicode's stream-safe format).
_PILED_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+")


def _letters_that_nfkc_leaves() -> dict[int, str]:
    styles = (
        "LATIN LETTER SMALL CAPITAL ",
        "NEGATIVE CIRCLED LATIN CAPITAL LETTER ",
        "NEGATIVE SQUARED LATIN CAPITAL LETTER ",
    )
    names = {style + letter: letter for style in styles for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"}
    del names["LATIN LETTER SMALL CAPITAL X"]  # Unicode has none
    return {ord(unicodedata.lookup(name)): letter.lower() for name, letter in names.items()}


_STYLED_LETTERS = _letters_that_nfkc_leaves()


def readable(text: str) -> str:
    """Without entities, garbled UTF-8 and styled letters. Terms are found in this form."""
    text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), text)
    if text.isascii():
        return text
    return normalised(fix_encoding(_SURROGATE.sub("", text)).translate(_STYLED_LETTERS))


def normalised(text: str) -> str:
    """NFKC."""
    return text if text.isascii() else unicodedata.normalize("NFKC", _PILED_MARKS.sub(r"\1", text))


def printable(text: str) -> str:
    """Control, direction and surrogate characters become spaces. Emoji keep their joiners."""
    if text.isprintable():
        return text
    hidden = ("Cc", "Cf", "Cs", "Zl", "Zp")
    return "".join(" " if unicodedata.category(c) in hidden and c != "\u200d" else c for c in text)
