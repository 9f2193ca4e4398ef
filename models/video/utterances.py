"""Timed words, and features aligned to them."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from moodstream.models.text.preparation import prepare_text
from moodstream.models.text.windows import evenly_spread

MAX_WORDS = 50
# More than 100,000 characters of prose give.
MOST_UTTERANCES = 512
Span = tuple[float, float]

_APOSTROPHES = dict.fromkeys(map(ord, "'’`"))
# Thai, Lao, Khmer, kana and Chinese characters are written without spaces.
_UNSPACED = re.compile("([\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{6})")


class Word(NamedTuple):
    text: str
    start: float
    end: float


class Track(NamedTuple):
    times: np.ndarray  # [steps], in seconds
    values: Tensor  # [steps, features]


class Utterance(NamedTuple):
    """What AB-GRU reads at once: at most MAX_WORDS words, with their voice and picture."""

    words: Sequence[Word]
    audio: Track | None = None
    vision: Track | None = None


def spoken_form(text: str) -> list[str]:
    """Words without capitals or punctuation, since transcripts disagree on both."""
    text = prepare_text(text).lower().translate(_APOSTROPHES)
    spaced = "".join(" " if unicodedata.category(c)[0] in "PS" else c for c in text)
    return _UNSPACED.sub(r"\1 ", spaced).split()


def spread_words(words: Sequence[str], spans: Sequence[Span]) -> list[Word]:
    """Time words that came without times: share out the spans by the words' lengths."""
    letters = np.cumsum([0, *(len(word) + 1 for word in words)])
    heard = np.cumsum([0, *(end - start for start, end in spans)])
    edges = letters / max(letters[-1], 1) * heard[-1]
    # Each word lies in the span that holds its middle.
    home = (np.searchsorted(heard, (edges[:-1] + edges[1:]) / 2) - 1).clip(0, len(spans) - 1)
    return [
        Word(
            word,
            *(np.clip(edges[at : at + 2] - heard[span] + spans[span][0], *spans[span]).tolist()),
        )
        for at, (word, span) in enumerate(zip(words, home, strict=True))
    ]


def to_utterances(
    words: Sequence[Word], audio: Track | None, vision: Track | None
) -> list[Utterance]:
    """Split into even parts of at most MAX_WORDS. Without words, only the picture is read."""
    spoken = [word._replace(text=text) for word in words for text in spoken_form(word.text)]
    if not spoken:
        return [Utterance([], None, vision)] if vision else []
    parts = -(-len(spoken) // MAX_WORDS)
    cuts = [len(spoken) * part // parts for part in range(parts + 1)]
    found = [Utterance(spoken[a:b], audio, vision) for a, b in pairwise(cuts)]
    return evenly_spread(found, MOST_UTTERANCES)


def align(track: Track, words: Sequence[Word]) -> Tensor:
    """[words, features]: the mean of the steps during each word, else the step nearest to it."""
    if not words:
        return track.values.float()
    starts, ends = np.array([(word.start, word.end) for word in words]).T[..., None]
    chosen = (track.times >= starts) & (track.times < ends)
    nearest = np.abs(track.times - (starts + ends) / 2).argmin(1)
    chosen[np.arange(len(words)), nearest] = True
    weights = torch.from_numpy(chosen / chosen.sum(1, keepdims=True))
    return weights.float() @ track.values.float()
