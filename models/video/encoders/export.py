"""The program that builds a video model's encoders for ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional

from moodstream.models.runtime import probes
from moodstream.models.runtime.builds import run_as_program
from moodstream.models.runtime.in_onnx import open_session
from moodstream.models.runtime.int8 import quantise
from moodstream.models.runtime.overflow import weight_steps
from moodstream.models.runtime.tracing import Named, exporting, save_vocabulary, trace
from moodstream.models.store.folder import read_spec
from moodstream.models.store.text_changes import changes_folder
from moodstream.models.text.windows import padded
from moodstream.models.video.encoders.in_torch import TorchEncoders
from moodstream.models.video.spec import VideoSpec

# The mean cosine between a graph's vectors and PyTorch's, on inputs that were not traced.
EXPORT_LIKENESS = 0.999
INT8_LIKENESS = 0.97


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
        windows = [found[0] for found in text.reader.windows(probes.TEXTS)]
        ids, mask = map(torch.from_numpy, padded(windows, max(map(len, windows))))
        words = {"tokens": text.encoder.get_input_embeddings()(ids).half(), "mask": mask}
        _write(text, save_vocabulary(text, target), words, target / "text.onnx", int8=True)

        noise = torch.rand(1, encoders.bands, 161, generator=torch.Generator().manual_seed(0))
        traced, probe = {"spectrum": noise[..., :50]}, {"spectrum": noise}
        # In fp32, as training heard it. It is a small share of a clip's cost.
        _write(voice, traced, probe, target / "hear.onnx", int8=False)

        traced, probe, *_ = (
            {"pixels": torch.tensor(frame[None])} for frame in probes.frames(image.spec.size)
        )
        _write(image, traced, probe, target / "see.onnx", int8=True)


def _write(
    backbone: torch.nn.Module, traced: Named, probe: Named, file: Path, *, int8: bool
) -> None:
    trace(backbone, lambda **inputs: {"features": backbone(**inputs)}, traced, file)
    expected = backbone(**probe)
    if not _likeness(file, probe, expected) >= EXPORT_LIKENESS:
        raise ArithmeticError("the exported model gives other results")
    if int8 and quantise(graph := onnx.load(file), weight_steps(), batched="tokens" in probe):
        smaller = graph.SerializeToString()
        if _likeness(smaller, probe, expected) >= INT8_LIKENESS:
            file.write_bytes(smaller)


def _likeness(graph: Path | bytes, probe: Named, expected: Tensor) -> float:
    (found,) = open_session(graph).run(None, {k: np.asarray(v) for k, v in probe.items()})
    return float(functional.cosine_similarity(torch.from_numpy(found), expected, dim=-1).mean())


if __name__ == "__main__":
    run_as_program(export)
