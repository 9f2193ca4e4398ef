"""A post model on a CPU, from the files that `post_export` wrote. Imports no torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self, get_args

import numpy as np
from onnxruntime import InferenceSession

from moodstream.models.post.rows import (
    Batch,
    Inputs,
    Outputs,
    Row,
    as_arrays,
    in_row_order,
    row_batches,
)
from moodstream.models.runtime.batching import Map
from moodstream.models.runtime.built_text import Encode, text_batches
from moodstream.models.runtime.sessions import named_outputs, open_session

DESCRIPTION_FILE = "description.txt"
SEE_FILE = "see.onnx"


def layers_file(build: Path, inputs: Inputs) -> Path:
    """The graph of all that lies above the backbones, for one kind of input."""
    return build / f"above-{inputs}.onnx"


class BuiltPost:
    """The words and the pictures are two builds, so that text needs only the first."""

    def __init__(self, encode: Encode | None, map_batches: Map = map) -> None:
        """`encode` is the text backbone, if the model has one."""
        self._encode, self._map = encode, map_batches
        self._layers: dict[Inputs, InferenceSession] = {}

    def with_build(self, build: Path) -> Self:
        if (build / SEE_FILE).exists():
            self._eye = open_session(build / SEE_FILE)
        files = {inputs: layers_file(build, inputs) for inputs in get_args(Inputs)}
        self._layers |= {key: open_session(file) for key, file in files.items() if file.exists()}
        return self

    def see(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        found = self._map(lambda frame: named_outputs(self._eye, {"pixels": frame[None]}), frames)
        return np.concatenate([outputs["regions"] for outputs in found])

    def run(self, rows: Sequence[Row]) -> list[Outputs]:
        def run(batch: Batch) -> Outputs:
            length, indices = batch
            chosen = [rows[at] for at in indices]
            arrays = as_arrays(chosen, length)
            if self._encode and length:
                del arrays["tokens"]
                arrays["states"] = self._encode([row.window for row in chosen], length)
            return named_outputs(self._layers[chosen[0].inputs], arrays)

        batches = list(row_batches(rows, text_batches))
        return in_row_order(batches, self._map(run, batches))

    def memory_bytes(self) -> int:
        return 0
