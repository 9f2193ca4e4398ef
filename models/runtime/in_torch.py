"""A post model in PyTorch: in buckets of fixed shape on a GPU, as it comes elsewhere."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from moodstream.models.post.network import Stages
from moodstream.models.runtime.batching import LENGTH_STEP, Map, batches_by_length, token_budget
from moodstream.models.runtime.graphs import Function, Graphs
from moodstream.models.runtime.interface import Row, as_arrays, row_batches

# Few shapes mean few graphs: lengths in these steps, and counts in powers of two.
GPU_LENGTH_STEP = 16
GPU_FRAMES = 64
GPU_ROWS = 256

Item = TypeVar("Item")


class TorchRuntime:
    def __init__(
        self,
        stages: Stages,
        device: torch.device,
        graphs: Graphs | None = None,
        map_batches: Map = map,
    ) -> None:
        self._stages, self._device, self._graphs = stages.to(device), device, graphs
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
            self.logits(kinds * count)

    def see(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        def run(start: int) -> Tensor:
            chosen = frames[start : start + self._most_frames]
            return self._run(self._stages.see, np.stack(self._filled(chosen)))[: len(chosen)]

        return self._shrinking(
            lambda: torch.cat(list(self._map(run, range(0, len(frames), self._most_frames))))
        )

    def logits(self, rows: Sequence[Row]) -> np.ndarray:
        def run(batch: tuple[int, list[int]]) -> Tensor:
            length, indices = batch
            arrays = as_arrays(self._filled([rows[at] for at in indices]), length)
            return self._run(self._stages.logits, *arrays)[: len(indices)]

        def run_all() -> Tensor:
            batches = list(self._batches(rows))
            order = np.argsort([at for _, indices in batches for at in indices])
            return torch.cat(list(self._map(run, batches))).cpu()[order]

        return self._shrinking(run_all)

    def memory_bytes(self) -> int:
        return torch.cuda.memory_reserved(self._device) if self._device.type == "cuda" else 0

    def _batches(self, rows: Sequence[Row]) -> Iterator[tuple[int, list[int]]]:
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
    def _run(self, function: Function, *arrays: np.ndarray | None) -> Tensor:
        if self._graphs:
            return self._graphs.run(function, *arrays)
        return function(*(a if a is None else torch.from_numpy(a).to(self._device) for a in arrays))

    def _shrinking(self, compute: Callable[[], Tensor]) -> np.ndarray:
        """Another process may take the card's memory at any time; go on with smaller batches."""
        while True:
            try:
                return compute().cpu().numpy()
            except torch.OutOfMemoryError:
                if self._most_rows == 1:
                    raise
            # Outside the handler, whose traceback would keep the failed batch's tensors alive.
            self._most_rows //= 2
            self._most_frames = max(self._most_frames // 2, 1)
            if self._graphs:
                self._graphs.clear()
