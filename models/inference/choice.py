"""Choosing how to run a post model. Torch is imported only if it is chosen."""

from pathlib import Path

from models.batching import Map
from models.folder import read_spec
from models.hardware import gpu_count
from models.inference.network import Network
from models.inference.onnx_builds import find_build
from models.inference.onnx_network import DESCRIPTION_FILE, TOKENIZER_FILE, OnnxNetwork
from models.spec import ModelSpec, Precision
from models.tokens import TextReader


def load_network(
    folder: Path, device: str, precision: Precision, map_batches: Map
) -> tuple[Network, TextReader | None, str]:
    """The network, its reader of text, and a description of all that shapes its arithmetic."""
    parts, note = read_spec(folder, ModelSpec).architecture, ""
    if precision == "auto" and _is_cpu(device):
        build = find_build(folder)
        description = (build / DESCRIPTION_FILE).read_text(encoding="utf-8")
        if any(build.glob("*.onnx")):
            reader = TextReader(build / TOKENIZER_FILE, parts.text.window) if parts.text else None
            network = OnnxNetwork(build, map_batches)
            return network, reader, f"cpu with ONNX Runtime build {build.name}, {description}"
        note = f", since its export to ONNX failed ({description})"

    import torch

    from models.device import choose_device, choose_dtype
    from models.inference.graphs import Graphs
    from models.inference.loading import load_stages
    from models.inference.torch_network import TorchNetwork

    torch.set_num_threads(1)  # `map_batches` gives each core whole batches
    chosen = choose_device(device)
    dtype = choose_dtype(chosen, precision)
    stages, reader = load_stages(folder, dtype)
    graphs = Graphs(chosen) if chosen.type == "cuda" else None
    in_torch = TorchNetwork(stages, chosen, graphs, map_batches)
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
