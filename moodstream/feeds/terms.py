"""Finding watched terms in a post."""

import re

from moodstream.feeds.unicode import normalised

# Thai, Lao, Khmer, kana, Chinese and Hangul put no space after a word, so they bound any term.
_UNSPACED = "\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = f"[^\\W_{_UNSPACED}]"
_LINK = re.compile(r"https?://[!-~]*")
_TAG = re.compile(r"[#@](\w+)")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z])")
MOST_TERMS = 1000


class Terms:
    def __init__(self, listing: str) -> None:
        """Commas part terms, and `|` a term's spellings, of which the first is its name."""
        self._patterns: dict[str, list[tuple[str, re.Pattern[str]]]] = {}
        for term in listing.split(","):
            if spellings := [found for part in term.split("|") if (found := part.strip())]:
                self._patterns[spellings[0]] = list(map(_pattern, spellings))
        if len(self._patterns) > MOST_TERMS:
            raise ValueError(f"over the limit of {MOST_TERMS:,} terms")
        self.names = list(self._patterns)

    def found_in(self, *texts: str | None) -> list[str]:
        text = normalised("\0".join(filter(None, texts)).replace("&amp;", "&"))
        text = _LINK.sub(" ", text)
        # #AcmeFail speaks of Acme.
        tags = (_HUMP.sub(" ", tag) for tag in _TAG.findall(text))
        text = _folded("\0".join([text, *tags]))
        return [
            name
            for name, patterns in self._patterns.items()
            if any(word in text and pattern.search(text) for word, pattern in patterns)
        ]


def _folded(text: str) -> str:
    return text.casefold().replace("’", "'")


def _pattern(spelling: str) -> tuple[str, re.Pattern[str]]:
    """With its longest word, which rules most texts out far quicker."""
    words = _folded(normalised(spelling)).split()
    first, last = (re.fullmatch(_LETTER, edge) for edge in (words[0][0], words[-1][-1]))
    body = r"[\s_-]*".join(map(re.escape, words))
    bounded = f"{f'(?<!{_LETTER})' if first else ''}{body}{f'(?!{_LETTER})' if last else ''}"
    return max(words, key=len), re.compile(bounded)
