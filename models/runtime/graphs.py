"""CUDA graphs: a small model's forward pass is otherwise mostly the launching of its kernels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

Function = Callable[..., Tensor]


class _Capture(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor | None]
    output: Tensor


class Graphs:
    """Runs functions by replaying one graph for each set of input shapes."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self.uncaptured: set[Function] = set()
        self.clear()

    def clear(self) -> None:
        self._captures: dict[object, _Capture] = {}
        # One pool serves all, since each output is copied out before the next replay.
        self._pool = torch.cuda.graph_pool_handle()
        torch.cuda.empty_cache()

    def run(self, function: Function, *arrays: np.ndarray | None) -> Tensor:
        """Returns without waiting, so that the next batch is staged while this one runs."""
        pinned = [None if a is None else torch.from_numpy(a).pin_memory() for a in arrays]
        key = (function, *(None if a is None else a.shape for a in arrays))
        with torch.cuda.device(self._device):
            if key not in self._captures:
                inputs = [None if given is None else given.to(self._device) for given in pinned]
                # Outside the capture, where libraries may choose and load their kernels.
                output = function(*inputs)
                if function not in self.uncaptured:
                    self._capture(key, function, inputs)
                return output
            graph, inputs, output = self._captures[key]
            for static, given in zip(inputs, pinned, strict=True):
                if static is not None and given is not None:
                    static.copy_(given, non_blocking=True)
            graph.replay()
            return output.clone()

    def _capture(self, key: object, function: Function, inputs: list[Tensor | None]) -> None:
        graph = torch.cuda.CUDAGraph()
        try:
            # The outer context restores the stream, which a failed capture would not.
            with (
                torch.cuda.stream(torch.cuda.current_stream()),
                torch.cuda.graph(graph, self._pool, capture_error_mode="thread_local"),
            ):
                output = function(*inputs)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError:  # the backbone waits for the device somewhere
            self.uncaptured.add(function)
        else:
            self._captures[key] = _Capture(graph, inputs, output)
