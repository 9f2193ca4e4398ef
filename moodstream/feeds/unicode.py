"""Unicode normalisation in linear time."""

import unicodedata

import regex

# Marks are sorted in quadratic time. No language stacks over 30 (Unicode's stream-safe format).
_PILED_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+")


def normalised(text: str) -> str:
    """NFKC."""
    return text if text.isascii() else unicodedata.normalize("NFKC", _PILED_MARKS.sub(r"\1", text))
