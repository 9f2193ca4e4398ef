"""The program that builds a post model's words, or its pictures, for ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor

from moodstream.models.post.model import PostModel
from moodstream.models.post.readout import sentiment
from moodstream.models.post.rows import Row
from moodstream.models.runtime import probes
from moodstream.models.runtime.builds import run_as_program
from moodstream.models.runtime.choice import Runtime
from moodstream.models.runtime.in_onnx import DESCRIPTION_FILE, OnnxRuntime
from moodstream.models.runtime.in_torch import TorchRuntime
from moodstream.models.runtime.int8 import quantise
from moodstream.models.runtime.overflow import weight_steps
from moodstream.models.runtime.tracing import Named, exporting, save_vocabulary, trace

# The mean, over the probes, of the largest change in a probability.
EXPORT_TOLERANCE = 0.005
INT8_TOLERANCE = {"text": 0.02, "see": 0.05}


def export(target: Path, folder: str, part: str, *earlier: str) -> None:
    """`part` is `words` or `pictures`. The latter takes the former's build, if there is one."""
    pictures = part == "pictures"
    model = PostModel.load(Path(folder), torch.float32, pictures=pictures).for_serving()
    builds, backbone = [*map(Path, earlier), target], "see" if pictures else "text"
    with exporting():
        for found in (model.text, model.image):
            if found:
                found.encoder.set_attn_implementation("eager")
        expected = _outcomes(model, TorchRuntime(model, torch.device("cpu")))
        (_trace_pictures if pictures else _trace_words)(model, target)
        # The words' build has already lost a little to its 8 bits.
        allowed = EXPORT_TOLERANCE + INT8_TOLERANCE["text"] * bool(earlier)
        if not _error(model, builds, expected) <= allowed:
            raise ArithmeticError("the exported model gives other results")
        exact = (file := target / f"{backbone}.onnx").read_bytes()
        graph = onnx.load_from_string(exact)
        in_int8 = quantise(graph, weight_steps(), batched=not pictures)
        onnx.save(graph, file)
        if not (in_int8 := in_int8 and _error(model, builds, expected) <= INT8_TOLERANCE[backbone]):
            file.write_bytes(exact)
    precision = "int8" if in_int8 else "fp32"
    (target / DESCRIPTION_FILE).write_text(f"{part} in {precision}", encoding="utf-8")


def _trace_words(model: PostModel, target: Path) -> None:
    def read(tokens: Tensor, mask: Tensor) -> Named:
        assert model.text is not None
        states = model.text(tokens, mask)
        return model(states=states, mask=mask) | {"states": states}

    assert model.text is not None
    trace(model, read, save_vocabulary(model.text, target), target / "text.onnx")


def _trace_pictures(model: PostModel, target: Path) -> None:
    assert model.image is not None
    pixels = torch.tensor(probes.frames(model.image.spec.size)[0][None])
    seen = trace(model, model.see, {"pixels": pixels}, target / "see.onnx")
    inputs = {"picture": seen["regions"].repeat(2, 1, 1)}
    trace(model, model.forward, inputs, target / "image.onnx")
    if model.text:
        inputs["states"] = torch.ones(2, 5, model.text.features)
        inputs["mask"] = torch.ones(2, 5, dtype=torch.bool)
        trace(model, model.forward, inputs, target / "text+image.onnx")


def _outcomes(model: PostModel, runtime: Runtime) -> np.ndarray:
    """The probabilities of the probes: those with a picture, if the model sees."""
    windows = [found[0] for found in model.text.reader.windows(probes.TEXTS)] if model.text else []
    rows = [Row(window) for window in (*windows, *windows[:3])]
    if model.image:
        pictures = runtime.see(probes.frames(model.image.spec.size))
        rows = [Row(window, picture) for window in [[], *windows[2:3]] for picture in pictures]
    found = zip(rows, runtime.run(rows), strict=True)
    return np.stack([sentiment(model.spec, [outputs], row.inputs) for row, outputs in found])


def _error(model: PostModel, builds: Sequence[Path], expected: np.ndarray) -> float:
    runtime = OnnxRuntime()
    for build in builds:
        runtime.with_build(build)
    return float(np.abs(_outcomes(model, runtime) - expected).max(1).mean())


if __name__ == "__main__":
    run_as_program(export)
