"""CUDA graphs: a small model's forward pass is otherwise mostly the launching of its kernels."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

log = logging.getLogger(__name__)

Tensors = dict[str, Tensor]
Function = Callable[..., Tensors]


class _Capture(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: Tensors
    outputs: Tensors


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

    @property
    def shapes(self) -> list[str]:
        """Of the first input of each graph that was captured, such as `tokens 64x32`."""
        firsts = (next(iter(capture.inputs.items())) for capture in self._captures.values())
        return sorted({f"{name} {'x'.join(map(str, given.shape))}" for name, given in firsts})

    def run(self, function: Function, arrays: dict[str, np.ndarray]) -> Tensors:
        """Returns without waiting, so that the next batch is staged while this one runs."""
        pinned = {name: torch.from_numpy(array).pin_memory() for name, array in arrays.items()}
        key = (function, *((name, array.shape) for name, array in arrays.items()))
        with torch.cuda.device(self._device):
            if key not in self._captures:
                inputs = {name: given.to(self._device) for name, given in pinned.items()}
                # Outside the capture, where libraries may choose and load their kernels.
                outputs = function(**inputs)
                if function not in self.uncaptured:
                    self._capture(key, function, inputs)
                return outputs
            graph, inputs, outputs = self._captures[key]
            for name, given in pinned.items():
                inputs[name].copy_(given, non_blocking=True)
            graph.replay()
            return {name: output.clone() for name, output in outputs.items()}

    def _capture(self, key: object, function: Function, inputs: Tensors) -> None:
        graph = torch.cuda.CUDAGraph()
        try:
            # The outer context restores the stream, which a failed capture would not.
            with (
                torch.cuda.stream(torch.cuda.current_stream()),
                torch.cuda.graph(graph, self._pool, capture_error_mode="thread_local"),
            ):
                outputs = function(**inputs)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:  # as when a backbone waits for the device
            # Ending a broken capture raises again, and hides the cause.
            cause = str(error.__context__ or error).partition("\n")[0]
            log.warning("Running without CUDA graphs, since a capture failed: %s", cause)
            self.uncaptured.add(function)
        else:
            self._captures[key] = _Capture(graph, inputs, outputs)
