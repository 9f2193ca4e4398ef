"""What every way of running a post model offers."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np


class Row(NamedTuple):
    """One window of a post. It has token ids, a picture, or both."""

    window: list[int]
    picture: np.ndarray | None  # [regions, width]: the mean of what `see` gave for its images


class Network(Protocol):
    def see(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        """frames: each [size, size, 3] in bytes. Returns [frames, regions, width]."""

    def logits(self, rows: Sequence[Row]) -> np.ndarray:
        """Returns [rows, classes]."""

    def memory_bytes(self) -> int:
        """What it holds on a GPU."""
