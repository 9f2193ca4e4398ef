"""A post model in ONNX Runtime, from the files that `onnx_export` wrote. Imports no torch."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import onnxruntime

from moodstream.models.post.rows import (
    Batch,
    Outputs,
    Row,
    as_arrays,
    in_row_order,
    row_batches,
)
from moodstream.models.runtime.batching import Map, merged_batches

# Fewer would read the weights from memory too often; more would spill out of a core's cache.
TOKENS_IN_A_BATCH = 512
# Reading the weights for one more batch costs as much as about 25 tokens.
MOST_PADDING = 40
# In a graph, inputs and outputs share one set of names.
OUTPUT = "output/"
WORD_VECTORS_FILE = "words.npy"
DESCRIPTION_FILE = "description.txt"
TOKENIZER_FILE = "tokenizer.json"

text_batches = partial(merged_batches, budget=TOKENS_IN_A_BATCH, most_padding=MOST_PADDING)


def open_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Each core takes whole batches. Threads that share one product all wait for the slowest.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class OnnxRuntime:
    """A build of words has the graph `text`. One of pictures adds `see` and MLFC's fusion."""

    def __init__(self, map_batches: Map = map) -> None:
        self._map = map_batches
        self._sessions: dict[str, onnxruntime.InferenceSession] = {}

    def with_build(self, build: Path) -> Self:
        self._sessions |= {file.stem: open_session(file) for file in build.glob("*.onnx")}
        if (build / WORD_VECTORS_FILE).exists():
            self._word_vectors = np.load(build / WORD_VECTORS_FILE, mmap_mode="r")
        return self

    def see(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        found = self._map(lambda frame: self._call("see", {"pixels": frame[None]}), frames)
        return np.concatenate([outputs["regions"] for outputs in found])

    def run(self, rows: Sequence[Row]) -> list[Outputs]:
        def run(batch: Batch) -> Outputs:
            length, indices = batch
            arrays = as_arrays([rows[at] for at in indices], length)
            if length:
                words = {"tokens": self._word_vectors[arrays.pop("tokens")], "mask": arrays["mask"]}
                arrays["states"] = (outputs := self._call("text", words)).pop("states")
                if "picture" not in arrays:
                    return outputs
            return self._call(rows[indices[0]].inputs, arrays)

        batches = list(row_batches(rows, text_batches))
        return in_row_order(batches, self._map(run, batches))

    def memory_bytes(self) -> int:
        return 0

    def _call(self, graph: str, arrays: dict[str, np.ndarray]) -> Outputs:
        session = self._sessions[graph]
        names = (output.name.removeprefix(OUTPUT) for output in session.get_outputs())
        return dict(zip(names, session.run(None, arrays), strict=True))
