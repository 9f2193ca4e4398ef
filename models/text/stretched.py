"""Words that are stretched for emphasis, in their usual spelling."""

import re
from collections.abc import Callable
from itertools import product

from moodstream.models.text.edited import Edited

Rarity = Callable[[str], int]  # less for a likelier spelling, as a count of tokens is

# Each run doubles the spellings to try, and each word costs a call of the tokenizer.
MOST_RUNS = 3
MOST_WORDS = 50
_RUN = re.compile(r"([^\W\d_])\1{2,}")
_WORD = re.compile(r"(?<![^\W\d_])[^\W\d_]{4,40}(?![^\W\d_])")


def unstretch(text: Edited, rarity: Rarity) -> None:
    """Each run becomes two letters or one, whichever the vocabulary knows better: good, bad."""
    if not _RUN.search(text.text):
        return
    left = MOST_WORDS

    def usual(word: re.Match[str]) -> str:
        nonlocal left
        runs = len(_RUN.findall(word[0]))
        # One letter over and over is laughter in several languages.
        if not (left and 0 < runs <= MOST_RUNS and len(set(word[0])) > 1):
            return word[0]
        left -= 1
        form = _RUN.sub(lambda run: "{}", word[0])
        lengths = ((letter * 2, letter) for letter in _RUN.findall(word[0]))
        return min((form.format(*chosen) for chosen in product(*lengths)), key=rarity)

    text.replace(_WORD, usual)
