"""A complaint that is new and spreading, among no more complaints than usual."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from moodstream.analysis.alarm import SPREADING_SPAN
from moodstream.analysis.copies import own_words
from moodstream.analysis.series import HOUR
from moodstream.records.scored import key_of

# Complaints that are compared with, and the most that are judged together.
USUAL_POSTS, FEWEST_USUAL_POSTS = 3000, 300
FEWEST_POSTS, SMALLEST_SHARE, SMALLEST_RATIO = 12, 0.05, 25
# Far above that of counts, since every word is tried.
TO_RAISE = 40


def spreading_at(times: np.ndarray, texts: Sequence[str]) -> np.ndarray:
    """Which complaints hold a word that many of the latest have, and hardly any before.

    They are in order of time, with no copies.
    """
    if len(texts) < FEWEST_USUAL_POSTS:
        return np.zeros(0, int)
    words = [*map(_word_keys, texts)]
    posts = np.repeat(np.arange(len(texts)), [*map(len, words)])
    # Sorted by word and then by post, so that a search counts a word's posts in any range.
    word = np.unique(np.concatenate(words), return_inverse=True)[1] * len(texts)
    places = np.sort(word + posts)
    until_now, is_spreading = np.searchsorted(places, word + posts, "right"), False
    # In a large feed, a day's complaints would hide it for hours.
    for span in (4 * HOUR, SPREADING_SPAN):
        first = np.searchsorted(times, times - span, side="right")
        first = np.maximum(first, np.arange(len(texts)) - USUAL_POSTS)[posts]
        oldest = np.maximum(first - USUAL_POSTS, 0)
        until_then = np.searchsorted(places, word + first)
        count, before = until_now - until_then, until_then - np.searchsorted(places, word + oldest)
        size, usual_size = posts - first + 1, first - oldest
        ratio = count / size / ((before + 1) / (usual_size + 1))
        is_new = (count >= FEWEST_POSTS) & (usual_size >= FEWEST_USUAL_POSTS)
        is_new &= (count >= SMALLEST_SHARE * size) & (ratio >= SMALLEST_RATIO)
        is_spreading |= is_new & (count * (np.log(ratio) - 1) > TO_RAISE)
    return np.unique(posts[is_spreading])


@lru_cache(50_000)
def _word_keys(text: str) -> np.ndarray:
    return np.array([*map(_key, {*own_words(text)})], np.int64)


_key = lru_cache(100_000)(key_of)
