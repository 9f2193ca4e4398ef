"""The encoders in ONNX Runtime, from the files that `export` wrote."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor

from moodstream.models.runtime.built_text import TOKENIZER_FILE, open_text, text_batches
from moodstream.models.runtime.sessions import open_session
from moodstream.models.text.tokens import TextReader
from moodstream.models.text.windows import Window
from moodstream.models.video.encoders.base import Encoders
from moodstream.models.video.spec import EncodersSpec

GRAPHS = ("hear", "see")


class OnnxEncoders(Encoders):
    def __init__(self, spec: EncodersSpec, build: Path) -> None:
        self.spec, self.description = spec, f"ONNX Runtime build {build.name}"
        self.reader = TextReader(Tokenizer.from_file(str(build / TOKENIZER_FILE)), spec.text)
        self._encode = open_text(build)
        self._sessions = {name: open_session(build / f"{name}.onnx") for name in GRAPHS}
        self.bands = self._sessions["hear"].get_inputs()[0].shape[1]

    def hear(self, spectrum: np.ndarray) -> Tensor:
        return self._call("hear", spectrum=spectrum)

    def see(self, squares: Sequence[Image.Image]) -> Tensor:
        seen = [self._call("see", pixels=np.asarray(square)[None]) for square in squares]
        return torch.cat(seen).flatten(1).half()

    def batches(self, lengths: list[int]) -> list[tuple[int, list[int]]]:
        return list(text_batches(lengths))

    def states(self, rows: Sequence[Window], length: int) -> Tensor:
        return torch.from_numpy(self._encode(rows, length))

    def _call(self, graph: str, **inputs: np.ndarray) -> Tensor:
        return torch.from_numpy(self._sessions[graph].run(None, inputs)[0])
