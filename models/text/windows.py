"""Long texts: cutting them into windows, and joining the windows' verdicts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from tokenizers import Encoding

T = TypeVar("T")
Window = Sequence[int]  # token ids
Probabilities = NDArray[np.float64]

# Above what 100,000 characters of any language give. Ligatures such as U+FDFA expand to more.
MOST_WINDOWS = 2048
_SENTENCE_ENDS = frozenset(".!?…。؟।")
# The weight of a neutral window: 1,000 of them weigh a tenth of one opinion with a margin of 0.3.
_NEUTRAL_WEIGHT = 1e-5


def split_windows(text: str, encoding: Encoding, room: int) -> list[range]:
    """Cut the tokens of `text` into windows of at most `room`, with every token in exactly one.

    A window ends with a sentence if it can, else with a word.
    """
    if (count := len(encoding)) <= room:
        return [range(count)]
    ends = [end for _, end in encoding.offsets]
    windows, start = [], 0
    while count - start > room:
        cuts = range(start + room, start + room // 4, -1)
        word_ends = [cut for cut in cuts if text[ends[cut - 1] : ends[cut - 1] + 1] == " "]
        sentence_ends = [
            cut for cut in word_ends or cuts if text[ends[cut - 1] - 1] in _SENTENCE_ENDS
        ]
        cut = (sentence_ends or word_ends or cuts)[0]
        windows.append(range(start, cut))
        start = cut
    return evenly_spread([*windows, range(start, count)], MOST_WINDOWS)


def evenly_spread(items: list[T], most: int) -> list[T]:
    return items if len(items) <= most else [items[at * len(items) // most] for at in range(most)]


def padded(windows: Sequence[Window], length: int) -> tuple[np.ndarray, np.ndarray]:
    """Ids and their mask. Padding is masked and comes last, so any id will do."""
    mask = np.arange(length) < np.array([len(window) for window in windows])[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = np.concatenate(windows)
    return ids, mask


def window_weights(probabilities: Probabilities, labels: Sequence[str]) -> NDArray[np.float64]:
    """A window weighs the square of the margin by which its likeliest class beats `neutral`.

    So filler cannot drown an opinion.
    """
    weights = np.full(len(probabilities), _NEUTRAL_WEIGHT)
    if len(probabilities) > 1 and "neutral" in labels:
        weights += (probabilities.max(1) - probabilities[:, labels.index("neutral")]) ** 2
    return weights / weights.sum()
