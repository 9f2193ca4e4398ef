"""A text's words, and the keys that its copies share."""

import re
import zlib

import regex

from moodstream.feeds.folding import folded
from moodstream.feeds.unicode import readable

# In these scripts spaces do not part words, so each letter stands for one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = regex.compile(
    rf"[{_UNSPACED}]\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]{{1,100}}"
    r"|\p{Extended_Pictographic}",
    regex.V1,
)
_ASCII_WORD = re.compile("[a-z0-9]{1,100}")
ADDRESS = re.compile(r"https?://\S*|www\.\S+|@[\w.@-]*\w")
# Shorter texts are equal by chance, and their numbers are much of what they say.
FEWEST_WORDS_IN_A_COPY = 6
_SKETCH = 3


def words_of(text: str) -> list[str]:
    """Without case and accents."""
    if (text := readable(text)).isascii():
        return _ASCII_WORD.findall(text.lower())
    return _WORD.findall(folded(text))


def own_words(text: str) -> list[str]:
    """Without the handles, links and numbers in which near copies differ."""
    words = words_of(ADDRESS.sub(" ", text))
    words = words[1:] if words[:1] == ["rt"] else words
    plain = [word for word in words if not word[-1].isdigit()]
    return plain if len(plain) >= FEWEST_WORDS_IN_A_COPY else words


def sketch(words: list[str]) -> list[int]:
    """A MinHash: most texts that differ in a word or two share it."""
    return sorted(map(zlib.crc32, map(str.encode, {*words})))[:_SKETCH]
