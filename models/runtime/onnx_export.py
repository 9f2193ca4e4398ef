"""Builds a post model for ONNX Runtime. A program, so that torch's memory goes when it ends."""

import io
import signal
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from moodstream.models.post.model import PostModel
from moodstream.models.post.readout import sentiment
from moodstream.models.post.rows import Row
from moodstream.models.runtime import probes
from moodstream.models.runtime.choice import Runtime
from moodstream.models.runtime.in_onnx import (
    DESCRIPTION_FILE,
    TOKENIZER_FILE,
    WORD_VECTORS_FILE,
    OnnxRuntime,
)
from moodstream.models.runtime.in_torch import TorchRuntime
from moodstream.models.runtime.int8 import quantise, weight_steps
from moodstream.models.runtime.onnx_builds import NOT_EXPORTABLE_STATUS, NotExportable
from moodstream.models.store.errors import ModelError

# The mean, over the probes, of the largest change in a probability.
EXPORT_TOLERANCE = 0.005
INT8_TOLERANCE = {"text": 0.02, "images": 0.05}
_GRAPHS_OF_BACKBONE = {"text": ("text", "text+image"), "images": ("see",)}
_FREE_AXES = {
    "tokens": {0: "rows", 1: "length"},
    "mask": {0: "rows", 1: "length"},
    "picture": {0: "rows"},
    "pixels": {},
}


class _Positional(nn.Module):
    """The exporter takes a module of tuples."""

    def __init__(
        self, model: PostModel, function: Callable[..., dict[str, Tensor]], names: list[str]
    ) -> None:
        super().__init__()
        self.model, self._function, self._names = model, function, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self._function(**dict(zip(self._names, inputs, strict=True))).values())


class Build:
    def __init__(self, folder: Path, target: Path) -> None:
        model = self._model = PostModel.load(folder, torch.float32).for_serving()
        self._target, self._windows = target, []
        if model.text:
            model.text.reader.save(target / TOKENIZER_FILE)
            self._windows = [found[0] for found in model.text.reader.windows(probes.TEXTS)]
        self._frames = probes.frames(model.image.spec.size) if model.image else []

    def write(self) -> str:
        """Returns the precision of each backbone. Raises if the model cannot be exported."""
        expected = self._outcomes(TorchRuntime(self._model, torch.device("cpu")))
        self._export_all()
        if max(self._errors(expected).values()) > EXPORT_TOLERANCE:
            raise ArithmeticError("the exported model gives other results")
        return ", ".join(f"{name} in {self._quantise(name, expected)}" for name in expected)

    def _quantise(self, backbone: str, expected: dict[str, np.ndarray]) -> str:
        files = (self._target / f"{graph}.onnx" for graph in _GRAPHS_OF_BACKBONE[backbone])
        exact, changed = {file: file.read_bytes() for file in files if file.exists()}, False
        for file, content in exact.items():
            graph = onnx.load_from_string(content)
            changed |= quantise(graph, weight_steps(), batched=backbone == "text")
            onnx.save(graph, file)
        if changed and self._errors(expected)[backbone] <= INT8_TOLERANCE[backbone]:
            return "int8"
        for file, content in exact.items():
            file.write_bytes(content)
        return "fp32"

    def _export_all(self) -> None:
        model, text = self._model, {}
        for backbone in (model.text, model.image):
            if backbone:
                backbone.encoder.set_attn_implementation("eager")
        if model.text:
            # Outside the graph and in 16 bits: the table is most of a multilingual model.
            table = model.text.encoder.get_input_embeddings().weight.half()
            np.save(self._target / WORD_VECTORS_FILE, table.numpy())
            ids = torch.tensor([self._windows[1]] * 2)
            mask = torch.ones_like(ids, dtype=torch.bool)
            mask[0, -1] = False  # so that no shortcut for unpadded batches is traced
            text = {"tokens": table[ids], "mask": mask}
            self._export("text", model.forward, **text)
        if model.image:
            seen = self._export("see", model.see, pixels=torch.tensor(self._frames[0][None]))
            picture = seen["regions"].repeat(2, 1, 1)
            self._export("image", model.forward, picture=picture)
            if text:
                self._export("text+image", model.forward, **text, picture=picture)

    def _export(
        self, name: str, function: Callable[..., dict[str, Tensor]], **inputs: Tensor
    ) -> dict[str, Tensor]:
        exported, outputs = io.BytesIO(), function(**inputs)
        # By tracing: the newer exporter takes ten times as long. The probes check the result.
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                _Positional(self._model, function, list(inputs)).eval(),
                tuple(inputs.values()),
                exported,  # type: ignore[arg-type]
                dynamo=False,
                opset_version=20,
                input_names=list(inputs),
                output_names=list(outputs),
                dynamic_axes={key: _FREE_AXES[key] for key in inputs},
            )
        (self._target / f"{name}.onnx").write_bytes(exported.getbuffer())
        return outputs

    def _outcomes(self, runtime: Runtime) -> dict[str, np.ndarray]:
        """The probabilities of the probes that test each backbone."""
        pictures = list(runtime.see(self._frames)) if self._frames else []
        probed = {
            "text": [Row(window) for window in (*self._windows, *self._windows[:3])],
            "images": [Row(w, picture) for w in [[], *self._windows[2:3]] for picture in pictures],
        }
        return {
            backbone: np.stack(
                [
                    sentiment(self._model.spec, [outputs], row.inputs)
                    for row, outputs in zip(rows, runtime.run(rows), strict=True)
                ]
            )
            for backbone, rows in probed.items()
            if rows
        }

    def _errors(self, expected: dict[str, np.ndarray]) -> dict[str, float]:
        return {
            backbone: float(np.nan_to_num(np.abs(found - expected[backbone]), nan=1).max(1).mean())
            for backbone, found in self._outcomes(OnnxRuntime(self._target)).items()
        }


def export(folder: Path, target: Path) -> None:
    build = Build(folder, target)
    try:
        description = build.write()
    except (OSError, MemoryError):
        raise
    except Exception as error:  # an unusual backbone can fail in the exporter in any way
        raise NotExportable(f"{type(error).__name__}: {str(error)[:200]}") from None
    (target / DESCRIPTION_FILE).write_text(description, encoding="utf-8")


if __name__ == "__main__":
    try:
        export(*map(Path, sys.argv[1:]))
    except MemoryError:
        signal.raise_signal(signal.SIGKILL)  # as the kernel would
    except (ModelError, OSError, NotExportable) as error:
        print(error)
        sys.exit(NOT_EXPORTABLE_STATUS if isinstance(error, NotExportable) else 1)
