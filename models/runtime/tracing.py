"""From PyTorch to an ONNX graph."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from moodstream.models.backbones.pretrained import TextBackbone
from moodstream.models.runtime.builds import NotExportable
from moodstream.models.runtime.built_text import GRAPH_FILE, WORD_VECTORS_FILE
from moodstream.models.runtime.graphs import Function, Tensors
from moodstream.models.runtime.sessions import OUTPUT

_FREE_AXES = {
    "tokens": {0: "rows", 1: "length"},
    "mask": {0: "rows", 1: "length"},
    "states": {0: "rows", 1: "length"},
    "picture": {0: "rows"},
    "pixels": {},
    "spectrum": {2: "frames"},
}


class _Positional(nn.Module):
    """The exporter takes a module of tuples."""

    def __init__(self, owner: nn.Module, function: Function, names: list[str]) -> None:
        super().__init__()
        self.owner, self._function, self._names = owner, function, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self._function(**dict(zip(self._names, inputs, strict=True))).values())


def trace(owner: nn.Module, function: Function, inputs: Tensors, file: Path) -> None:
    """`owner` holds the function's weights."""
    exported, outputs = io.BytesIO(), function(**inputs)
    # By tracing: the newer exporter takes ten times as long. Probes must check the result.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Positional(owner, function, list(inputs)).eval(),
            tuple(inputs.values()),
            exported,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=20,
            input_names=list(inputs),
            output_names=[OUTPUT + name for name in outputs],
            dynamic_axes={key: _FREE_AXES[key] for key in inputs},
        )
    file.write_bytes(exported.getbuffer())


def trace_text(text: TextBackbone, build: Path) -> None:
    # Outside the graph and in 16 bits: the table is most of a multilingual model.
    table = text.encoder.get_input_embeddings().weight.half()
    np.save(build / WORD_VECTORS_FILE, table.numpy())
    ids = torch.tensor(text.reader.windows(["Not bad at all"])[0][:1] * 2)
    mask = torch.ones_like(ids, dtype=torch.bool)
    mask[0, -1] = False  # so that no shortcut for unpadded batches is traced
    inputs = {"tokens": table[ids], "mask": mask}
    trace(text, lambda **given: {"states": text(**given)}, inputs, build / GRAPH_FILE)


@contextmanager
def exporting() -> Iterator[None]:
    try:
        yield
    except (OSError, MemoryError):
        raise
    except Exception as error:  # an unusual backbone can fail in the exporter in any way
        raise NotExportable(f"{type(error).__name__}: {str(error)[:200]}") from None
