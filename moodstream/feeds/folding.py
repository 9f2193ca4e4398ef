"""One form for the many ways in which people type a word."""

import unicodedata

import regex

# Accents and optional vowel signs. The marks of Indic scripts, Thai and kana change the word.
_OPTIONAL = regex.compile(
    r"[[\u0300-\u036f\u0591-\u05c7\u0610-\u06ed\u1dc0-\u1dff\u20d0-\u20ff\ufe00-\ufe0f]&&\p{M}]"
    r"|[\u00ad\u0640]",  # the soft hyphen, and Arabic's stretching stroke
    regex.V1,
)
_ALIKE = {
    **dict(zip("ıøłđðħ", "iolddh", strict=True)),
    "æ": "ae",
    "œ": "oe",
    "й": "й",
    "ї": "ї",
    **dict(zip("ٱىیکة", "اييكه", strict=True)),
    **dict.fromkeys("’‘ʼ`", "'"),
    **dict.fromkeys("‐‑", "-"),
}
_CACHED_BELOW = 0x20000


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        letters = "".join(map(_bare, chr(code).casefold()))
        if code < _CACHED_BELOW:
            self[code] = letters
        return letters


def _bare(letter: str) -> str:
    if letter in _ALIKE:
        return _ALIKE[letter]
    return unicodedata.normalize("NFC", _OPTIONAL.sub("", unicodedata.normalize("NFD", letter)))


_FOLDING = _Folding()


def folded(text: str) -> str:
    """Without case, accents and hamza. Each character folds by itself, to none, one or more."""
    return text.translate(_FOLDING)
