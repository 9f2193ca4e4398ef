"""A post model in ONNX Runtime, from the files that `onnx_export` wrote. Imports no torch."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from moodstream.models.runtime.batching import Map, merged_batches
from moodstream.models.runtime.interface import Row, as_arrays, row_batches
from moodstream.models.spec import inputs_of

# Fewer would read the weights from memory too often; more would spill out of a core's cache.
TOKENS_IN_A_BATCH = 512
# Reading the weights for one more batch costs as much as about 25 tokens.
MOST_PADDING = 40
WORD_VECTORS_FILE = "words.npy"
DESCRIPTION_FILE = "description.txt"
TOKENIZER_FILE = "tokenizer.json"


def open_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Each core takes whole batches. Threads that share one product all wait for the slowest.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class OnnxRuntime:
    def __init__(self, folder: Path, map_batches: Map = map) -> None:
        self._map = map_batches
        self._sessions = {file.stem: open_session(file) for file in folder.glob("*.onnx")}
        if "read" in self._sessions:
            self._word_vectors = np.load(folder / WORD_VECTORS_FILE)

    def see(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(list(self._map(lambda f: self._run("see", pixels=f[None]), frames)))

    def logits(self, rows: Sequence[Row]) -> np.ndarray:
        by_length = partial(merged_batches, budget=TOKENS_IN_A_BATCH, most_padding=MOST_PADDING)
        batches = list(row_batches(rows, by_length))
        arrays = (as_arrays([rows[at] for at in found], length) for length, found in batches)
        order = np.argsort([at for _, found in batches for at in found])
        return np.concatenate(list(self._map(self._logits, arrays)))[order]

    def memory_bytes(self) -> int:
        return 0

    def _logits(self, arrays: list[np.ndarray | None]) -> np.ndarray:
        (ids, mask, picture), inputs = arrays, {}
        if ids is not None and mask is not None:
            states = self._run("read", words=self._word_vectors[ids], mask=mask)
            inputs = {"states": states, "mask": mask}
        if picture is not None:
            inputs["picture"] = picture
        return self._run(f"judge-{inputs_of(ids is not None, picture is not None)}", **inputs)

    def _run(self, stage: str, **inputs: np.ndarray) -> np.ndarray:
        return self._sessions[stage].run(None, inputs)[0]
