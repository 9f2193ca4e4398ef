"""A post model in PyTorch: in buckets of fixed shape on a GPU, as it comes elsewhere."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from moodstream.models.post.network import PostNetwork
from moodstream.models.post.rows import Batch, Outputs, Row, as_arrays, in_row_order, row_batches
from moodstream.models.runtime.batching import LENGTH_STEP, Map, batches_by_length, token_budget
from moodstream.models.runtime.graphs import Function, Graphs, Tensors

# Few shapes mean few graphs: lengths in these steps, and counts in powers of two.
GPU_LENGTH_STEP = 16
GPU_FRAMES = 64
GPU_ROWS = 256

Item = TypeVar("Item")


class TorchRuntime:
    def __init__(
        self,
        network: PostNetwork,
        device: torch.device,
        graphs: Graphs | None = None,
        map_batches: Map = map,
    ) -> None:
        self._network, self._device, self._graphs = network.for_serving().to(device), device, graphs
        # A graph has one set of buffers.
        self._turn = nullcontext() if device.type == "cpu" else threading.Lock()
        self._map = map_batches if device.type == "cpu" else map
        self._most_frames = GPU_FRAMES if graphs or device.type != "cpu" else 1
        self._most_rows = GPU_ROWS

    def warm_up(self, window: int | None, size: int | None) -> None:
        """Capture every graph now, so that no post waits for one. The largest sizes the pool."""
        windows = [[0] * length for length in range(1, (window or 0) + 1, GPU_LENGTH_STEP)]
        for count in (GPU_ROWS >> halvings for halvings in range(GPU_ROWS.bit_length())):
            pictures: list[np.ndarray | None] = [None]
            if size:
                frames = [np.zeros((size, size, 3), np.uint8)] * min(count, GPU_FRAMES)
                pictures.append(self.see(frames)[0])
            kinds = [Row(w, p) for w in [[], *windows] for p in pictures if w or p is not None]
            self.run(kinds * count)

    def see(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        def run(start: int) -> Tensor:
            chosen = frames[start : start + self._most_frames]
            pixels = np.stack(self._filled(chosen))
            return self._call(self._network.see, {"pixels": pixels})["regions"][: len(chosen)]

        def run_all() -> np.ndarray:
            starts = range(0, len(frames), self._most_frames)
            return torch.cat(list(self._map(run, starts))).cpu().numpy()

        return self._shrinking(run_all)

    def run(self, rows: Sequence[Row]) -> list[Outputs]:
        def run(batch: Batch) -> Tensors:
            length, indices = batch
            chosen = self._filled([rows[at] for at in indices])
            return self._call(self._network, as_arrays(chosen, length))

        def run_all() -> list[Outputs]:
            batches = list(self._batches(rows))
            started = list(self._map(run, batches))  # all of them, before waiting for any
            outputs = ({name: v.cpu().numpy() for name, v in found.items()} for found in started)
            return in_row_order(batches, outputs)

        return self._shrinking(run_all)

    def memory_bytes(self) -> int:
        return torch.cuda.memory_reserved(self._device) if self._device.type == "cuda" else 0

    def _batches(self, rows: Sequence[Row]) -> Iterator[Batch]:
        step = GPU_LENGTH_STEP if self._graphs else LENGTH_STEP
        by_length = partial(batches_by_length, budget=token_budget(self._device.type), step=step)
        for length, found in row_batches(rows, by_length):
            for start in range(0, len(found), self._most_rows):
                yield length, found[start : start + self._most_rows]

    def _filled(self, items: Sequence[Item]) -> Sequence[Item]:
        """With the last repeated up to a count that has a graph."""
        if self._graphs is None:
            return items
        count = 1 << (len(items) - 1).bit_length()
        return [*items, *[items[-1]] * (count - len(items))]

    @torch.no_grad()
    def _call(self, function: Function, arrays: dict[str, np.ndarray]) -> Tensors:
        if self._graphs:
            return self._graphs.run(function, arrays)
        return function(**{k: torch.from_numpy(v).to(self._device) for k, v in arrays.items()})

    def _shrinking(self, compute: Callable[[], Item]) -> Item:
        """Another process may take the card's memory at any time; go on with smaller batches."""
        with self._turn:
            while True:
                try:
                    return compute()
                except torch.OutOfMemoryError:
                    if self._most_rows == 1:
                        raise
                # Outside the handler, whose traceback would keep the failed batch's tensors alive.
                self._most_rows //= 2
                self._most_frames = max(self._most_frames // 2, 1)
                if self._graphs:
                    self._graphs.clear()
