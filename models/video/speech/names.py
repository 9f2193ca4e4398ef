"""Names that Whisper may have spelt its own way, and putting them right."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import jellyfish
import numpy as np
from rapidfuzz import fuzz, process

from moodstream.feeds.folding import folded
from moodstream.models.video.utterances import Word

# The mean of how alike two texts are in letters and in sound, out of 100.
LEAST_LIKENESS = 50
# So like a name that, if it is no word, it is that name.
CLOSE_LIKENESS = 80
# Each hint dilutes the others.
MOST_HINTS = 5
# Whisper may hear one name as "all of X".
MOST_WORDS = 3
# Word times differ by this much between two hearings.
SLACK_SECONDS = 0.3

Run = tuple[int, int]  # a slice of words


def misheard(words: Sequence[Word], names: Sequence[str]) -> list[str]:
    """Those that something in the words is like, and is not. The likeliest come first."""
    if not (words and names):
        return []
    likeness = _likeness(names, [_text(words, run) for run in _runs(words)]).max(1)
    likely = np.argsort(-likeness, kind="stable")
    spelt = {_letters(word.text) for word in words}
    found = (names[at] for at in likely if likeness[at] >= LEAST_LIKENESS)
    return [name for name in found if _letters(name) not in spelt][:MOST_HINTS]


def respelt(words: Sequence[Word], hinted: Sequence[Word], names: Sequence[str]) -> list[Word]:
    """`words`, with the names from `hinted` where both hearings had something like them.

    All else stays, because a hint makes Whisper drop words, and add the hint where nobody spoke.
    It may drop the name too, so a word of the first hearing can also stand for one.
    """
    mended = list(words)
    for run in (heard[a:b] for heard in (hinted, words) for a, b in _runs(heard)):
        text, start, end = "".join(word.text for word in run), run[0].start, run[-1].end
        if (name := _named(text.replace("'s", ""), names)) is None:
            continue
        near = [
            (a, b)
            for a, b in _runs(mended)
            if mended[a].start < end + SLACK_SECONDS and mended[b - 1].end > start - SLACK_SECONDS
        ]
        likeness = _likeness([name], [_text(mended, place) for place in near])[0]
        if near and likeness.max() >= LEAST_LIKENESS:
            a, b = near[likeness.argmax()]
            last = mended[b - 1]
            spelling = f" {name}" + "'s" * ("'s" in text and "'s" not in name)
            punctuation = last.text[len(last.text.rstrip(".,!?")) :]
            mended[a:b] = [Word(spelling + punctuation, mended[a].start, last.end)]
    return mended


def _named(text: str, names: Sequence[str]) -> str | None:
    """Even with a hint, Whisper writes "Osmera" for Ozmera. But "Pixar" is a name of its own."""
    from wordninja import split  # here, since its word list takes a moment to load

    likeness = _likeness(names, [text])[:, 0]
    name, letters = names[int(likeness.argmax())], _letters(text)
    made_up = any(len(split(_letters(word))) > 1 for word in text.split())
    same_sound = likeness.max() >= CLOSE_LIKENESS and _sound(text) == _sound(name)
    return name if letters == _letters(name) or (made_up and same_sound) else None


def _runs(words: Sequence[Word]) -> Iterator[Run]:
    """The longest first, so that of two that are as like a name, no piece of it is left over."""
    for size in range(MOST_WORDS, 0, -1):
        yield from ((at, at + size) for at in range(len(words) - size + 1))


def _text(words: Sequence[Word], run: Run) -> str:
    return "".join(word.text for word in words[slice(*run)])


def _likeness(names: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    """[names, texts]. Outside Latin letters, the sound is the letters."""
    scores = [
        process.cdist([*map(form, names)], [*map(form, texts)], scorer=fuzz.ratio)
        for form in (_letters, _sound)
    ]
    return np.mean(scores, 0)


@lru_cache(10_000)
def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, folded(text)))


def _sound(text: str) -> str:
    if not (letters := _letters(text)).isascii():
        return letters
    return re.sub("^[AEIOU]", "A", jellyfish.metaphone(letters))  # vowels are what is misheard
