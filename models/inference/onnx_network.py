"""A post model in ONNX Runtime, from the files that `onnx_export` wrote. Imports no torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from models.batching import Map
from models.inference.network import Row

WORD_VECTORS_FILE = "words.npy"
DESCRIPTION_FILE = "description.txt"
TOKENIZER_FILE = "tokenizer.json"


def open_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Each core takes whole posts. Threads that share one product all wait for the slowest.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class OnnxNetwork:
    """Each row runs alone: with no padding, and with int8 scales that no other post can move."""

    def __init__(self, folder: Path, map_rows: Map = map) -> None:
        self._map = map_rows
        self._sessions = {file.stem: open_session(file) for file in folder.glob("*.onnx")}
        if "read" in self._sessions:
            self._word_vectors = np.load(folder / WORD_VECTORS_FILE)

    def see(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(list(self._map(lambda f: self._run("see", pixels=f[None]), frames)))

    def logits(self, rows: Sequence[Row]) -> np.ndarray:
        return np.concatenate(list(self._map(self._logits, rows)))

    def memory_bytes(self) -> int:
        return 0

    def _logits(self, row: Row) -> np.ndarray:
        inputs = {}
        if row.window:
            inputs["states"] = self._run("read", words=self._word_vectors[None, row.window])
        if row.picture is not None:
            inputs["picture"] = row.picture[None]
        return self._run("-".join(["judge", *inputs]), **inputs)

    def _run(self, stage: str, **inputs: np.ndarray) -> np.ndarray:
        return self._sessions[stage].run(None, inputs)[0]
