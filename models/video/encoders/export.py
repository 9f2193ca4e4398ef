"""The program that builds a video model's encoders for ONNX Runtime."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from moodstream.models.backbones.pretrained import TextBackbone
from moodstream.models.runtime import probes
from moodstream.models.runtime.builds import run_as_program
from moodstream.models.runtime.built_text import GRAPH_FILE, TOKENIZER_FILE, open_text
from moodstream.models.runtime.graphs import Tensors
from moodstream.models.runtime.int8 import quantize_if_accurate
from moodstream.models.runtime.sessions import open_session
from moodstream.models.runtime.tracing import exporting, trace, trace_text
from moodstream.models.store.folder import read_spec
from moodstream.models.store.text_changes import changes_folder
from moodstream.models.video.encoders.in_torch import TorchEncoders
from moodstream.models.video.spec import VideoSpec

# One less the mean cosine between a graph's vectors and PyTorch's, on inputs that were not traced.
EXPORT_TOLERANCE = 0.001
INT8_TOLERANCE = 0.03


def export(target: Path, folder: str) -> None:
    spec = read_spec(Path(folder), VideoSpec)
    assert spec.architecture.encoders is not None
    changes = changes_folder(Path(folder), spec)
    encoders = TorchEncoders(spec.architecture.encoders, torch.float32, changes)
    encoders.requires_grad_(False).eval()
    text, voice, image = encoders.text, encoders.voice, encoders.image
    with exporting():
        for backbone in (text, voice, image):
            backbone.encoder.set_attn_implementation("eager")
        _write_text(text, target)

        noise = torch.rand(1, encoders.bands, 161, generator=torch.Generator().manual_seed(0))
        traced, probe = {"spectrum": noise[..., :50]}, {"spectrum": noise}
        # In fp32, as training heard it. It is a small share of a clip's cost.
        _write(voice, traced, probe, target / "hear.onnx", None)

        traced, probe, *_ = (
            {"pixels": torch.tensor(frame[None])} for frame in probes.frames(image.spec.size)
        )
        _write(image, traced, probe, target / "see.onnx", INT8_TOLERANCE)


def _write_text(text: TextBackbone, target: Path) -> None:
    """Not for CTranslate2, which would hold the whole vocabulary in memory for a few words."""
    text.reader.save(target / TOKENIZER_FILE)
    trace_text(text, target)
    rows = [found[0] for found in text.reader.windows(probes.TEXTS)]
    expected = text.read(rows, longest := max(map(len, rows)))

    def error() -> float:
        return _unlikeness(expected, open_text(target)(rows, longest))

    quantize_if_accurate(target / GRAPH_FILE, error, EXPORT_TOLERANCE, INT8_TOLERANCE)


def _write(
    backbone: torch.nn.Module, traced: Tensors, probe: Tensors, file: Path, most_int8: float | None
) -> None:
    trace(backbone, lambda **inputs: {"features": backbone(**inputs)}, traced, file)
    expected, arrays = backbone(**probe), {name: given.numpy() for name, given in probe.items()}

    def error() -> float:
        return _unlikeness(expected, open_session(file).run(None, arrays)[0])

    quantize_if_accurate(file, error, EXPORT_TOLERANCE, most_int8)


def _unlikeness(expected: Tensor, found: np.ndarray) -> float:
    return 1 - float(functional.cosine_similarity(torch.from_numpy(found), expected, dim=-1).mean())


if __name__ == "__main__":
    run_as_program(export)
