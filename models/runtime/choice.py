"""Choosing how to run a post model. Torch is imported only if it is chosen."""

from pathlib import Path

from moodstream.models.runtime.batching import Map
from moodstream.models.runtime.hardware import gpu_count
from moodstream.models.runtime.in_onnx import DESCRIPTION_FILE, TOKENIZER_FILE, OnnxRuntime
from moodstream.models.runtime.interface import Runtime
from moodstream.models.runtime.onnx_builds import find_build
from moodstream.models.spec import PostSpec, Precision
from moodstream.models.store.folder import read_spec
from moodstream.models.text.tokens import TextReader


def load_runtime(
    folder: Path, device: str, precision: Precision, map_batches: Map
) -> tuple[Runtime, TextReader | None, str]:
    """The network, its reader of text, and a description of all that shapes its arithmetic."""
    parts, note = read_spec(folder, PostSpec).architecture, ""
    if precision == "auto" and _is_cpu(device):
        build = find_build(folder)
        description = (build / DESCRIPTION_FILE).read_text(encoding="utf-8")
        if any(build.glob("*.onnx")):
            reader = TextReader(build / TOKENIZER_FILE, parts.text.window) if parts.text else None
            network = OnnxRuntime(build, map_batches)
            return network, reader, f"cpu with ONNX Runtime build {build.name}, {description}"
        note = f", since its export to ONNX failed ({description})"

    import torch

    from moodstream.models.runtime.device import choose_device, choose_dtype
    from moodstream.models.runtime.graphs import Graphs
    from moodstream.models.runtime.in_torch import TorchRuntime
    from moodstream.models.runtime.loading import load_stages

    torch.set_num_threads(1)  # `map_batches` gives each core whole batches
    chosen = choose_device(device)
    dtype = choose_dtype(chosen, precision)
    stages, reader = load_stages(folder, dtype)
    graphs = Graphs(chosen) if chosen.type == "cuda" else None
    in_torch = TorchRuntime(stages, chosen, graphs, map_batches)
    if graphs:
        in_torch.warm_up(
            parts.text.window if parts.text else None, parts.image.size if parts.image else None
        )
    return in_torch, reader, f"{chosen.type} with PyTorch in {dtype}{note}"


def _is_cpu(device: str) -> bool:
    if device != "auto" or not gpu_count():
        return device in ("auto", "cpu")
    import torch

    return not torch.cuda.is_available()  # a build of torch without CUDA
