"""Choosing how to run a post model. Torch is imported only if it is chosen."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from tokenizers import Tokenizer

from moodstream.models.post.rows import Outputs, Row
from moodstream.models.post.spec import PostSpec
from moodstream.models.runtime.batching import Map
from moodstream.models.runtime.hardware import gpu_count
from moodstream.models.runtime.in_onnx import DESCRIPTION_FILE, TOKENIZER_FILE, OnnxRuntime
from moodstream.models.runtime.onnx_builds import NotExportable, find_build
from moodstream.models.spec import Precision
from moodstream.models.store.folder import read_spec
from moodstream.models.text.tokens import TextReader


class Runtime(Protocol):
    """`PostNetwork` on some hardware. Any thread may call it."""

    def see(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        """frames: each [size, size, 3] in bytes. Returns [frames, regions, width]."""

    def run(self, rows: Sequence[Row]) -> list[Outputs]: ...

    def memory_bytes(self) -> int:
        """What it holds on a GPU."""


class Loaded(NamedTuple):
    runtime: Runtime
    reader: TextReader | None
    description: str  # all that shapes its arithmetic


def load_runtime(folder: Path, device: str, precision: Precision, map_batches: Map) -> Loaded:
    if precision != "auto" or not _is_cpu(device):
        return _in_torch(folder, device, precision, map_batches)
    text = read_spec(folder, PostSpec).architecture.text
    try:
        build = find_build(folder)
    except NotExportable as error:
        runtime, reader, description = _in_torch(folder, "cpu", precision, map_batches)
        return Loaded(runtime, reader, f"{description}, since its export to ONNX failed ({error})")
    precisions = (build / DESCRIPTION_FILE).read_text(encoding="utf-8")
    return Loaded(
        OnnxRuntime(build, map_batches),
        TextReader(Tokenizer.from_file(str(build / TOKENIZER_FILE)), text) if text else None,
        f"cpu with ONNX Runtime build {build.name}, {precisions}",
    )


def _in_torch(folder: Path, device: str, precision: Precision, map_batches: Map) -> Loaded:
    import torch

    from moodstream.models.post.model import PostModel
    from moodstream.models.runtime.device import choose_device, choose_dtype
    from moodstream.models.runtime.graphs import Graphs
    from moodstream.models.runtime.in_torch import TorchRuntime

    torch.set_num_threads(1)  # `map_batches` gives each core whole batches
    chosen = choose_device(device)
    model = PostModel.load(folder, choose_dtype(chosen, precision))
    graphs = Graphs(chosen) if chosen.type == "cuda" else None
    runtime, text, image = TorchRuntime(model, chosen, graphs, map_batches), model.text, model.image
    if graphs:
        runtime.warm_up(text.spec.window if text else None, image.spec.size if image else None)
    description = f"{chosen.type} with PyTorch in {model.dtype}"
    return Loaded(runtime, text.reader if text else None, description)


def _is_cpu(device: str) -> bool:
    if device != "auto" or not gpu_count():
        return device in ("auto", "cpu")
    from moodstream.models.runtime.device import choose_device

    return choose_device(device).type == "cpu"
