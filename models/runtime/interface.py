"""What every way of running a post model offers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np


class Row(NamedTuple):
    """One window of a post. It has token ids, a picture, or both."""

    window: list[int]
    picture: np.ndarray | None  # [regions, width]: the mean of what `see` gave for its images


class Runtime(Protocol):
    def see(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        """frames: each [size, size, 3] in bytes. Returns [frames, regions, width]."""

    def logits(self, rows: Sequence[Row]) -> np.ndarray:
        """Returns [rows, classes]."""

    def memory_bytes(self) -> int:
        """What it holds on a GPU."""


def row_batches(
    rows: Sequence[Row], by_length: Callable[[list[int]], Iterable[tuple[int, list[int]]]]
) -> Iterator[tuple[int, list[int]]]:
    """As `by_length` gives them, with the rows that have a picture apart from the others."""
    for pictured in (False, True):
        chosen = [at for at, row in enumerate(rows) if (row.picture is not None) == pictured]
        for length, found in by_length([len(rows[at].window) for at in chosen]):
            yield length, [chosen[at] for at in found]


def as_arrays(rows: Sequence[Row], length: int) -> list[np.ndarray | None]:
    """One batch's ids, mask and pictures. Padding is masked and comes last, so any id will do."""
    pictures = [row.picture for row in rows if row.picture is not None]
    picture = np.stack(pictures) if pictures else None
    if not length:
        return [None, None, picture]
    mask = np.arange(length) < np.array([len(row.window) for row in rows])[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = np.concatenate([row.window for row in rows])
    return [ids, mask, picture]
