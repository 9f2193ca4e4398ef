"""The program that builds a post model's words, or its pictures, for a CPU."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch

from moodstream.models.post.model import PostModel
from moodstream.models.post.readout import sentiment
from moodstream.models.post.rows import Inputs, Row
from moodstream.models.runtime import probes
from moodstream.models.runtime.builds import run_as_program
from moodstream.models.runtime.built_post import DESCRIPTION_FILE, SEE_FILE, BuiltPost, layers_file
from moodstream.models.runtime.built_text import (
    CTRANSLATE2_FILE,
    GRAPH_FILE,
    TOKENIZER_FILE,
    open_text,
)
from moodstream.models.runtime.choice import Runtime
from moodstream.models.runtime.ctranslate2_export import convert, is_convertible
from moodstream.models.runtime.in_torch import TorchRuntime
from moodstream.models.runtime.int8 import quantise, quantize_if_accurate
from moodstream.models.runtime.overflow import weight_steps
from moodstream.models.runtime.tracing import exporting, trace, trace_text

# The mean, over the probes, of the largest change in a probability.
EXPORT_TOLERANCE = 0.005
INT8_TOLERANCE = {"words": 0.02, "pictures": 0.05}
# So few layers lie above the backbones that 8 bits move a probability by only about 0.0002.
HEADS_SIDE = 128


def export(target: Path, folder: str, part: str) -> None:
    """`part` is `words` or `pictures`."""
    model = PostModel.load(Path(folder), torch.float32, pictures=part == "pictures").for_serving()
    with exporting():
        for found in (model.text, model.image):
            if found:
                found.encoder.set_attn_implementation("eager")
        how = (_build_pictures if part == "pictures" else _build_words)(model, target)
    (target / DESCRIPTION_FILE).write_text(f"{part} in {how}", encoding="utf-8")


def _build_words(model: PostModel, target: Path) -> str:
    assert model.text is not None
    model.text.reader.save(target / TOKENIZER_FILE)
    _trace_layers(model, "text", target)
    error = _error_against(model, lambda: BuiltPost(open_text(target)).with_build(target))
    if is_convertible(model.text.encoder.config):
        convert(model.text.encoder, target, weight_steps())
        if error() <= INT8_TOLERANCE["words"]:
            return "int8 on CTranslate2"
        (target / CTRANSLATE2_FILE).unlink()
    trace_text(model.text, target)
    limits = EXPORT_TOLERANCE, INT8_TOLERANCE["words"]
    return f"{quantize_if_accurate(target / GRAPH_FILE, error, *limits)} on ONNX Runtime"


def _build_pictures(model: PostModel, target: Path) -> str:
    assert model.image is not None
    pixels = torch.tensor(probes.frames(model.image.spec.size)[0][None])
    trace(model, model.see, {"pixels": pixels}, target / SEE_FILE)
    _trace_layers(model, "image", target)
    if model.text:
        _trace_layers(model, "text+image", target)
    # With PyTorch's words, so that the error is the pictures' alone.
    encode = (lambda *rows: text.read(*rows).numpy()) if (text := model.text) else None
    error = _error_against(model, lambda: BuiltPost(encode).with_build(target))
    limits = EXPORT_TOLERANCE, INT8_TOLERANCE["pictures"]
    return f"{quantize_if_accurate(target / SEE_FILE, error, *limits)} on ONNX Runtime"


def _trace_layers(model: PostModel, inputs: Inputs, target: Path) -> None:
    given = {}
    if model.image and "image" in inputs:
        features = torch.ones(2, model.image.spec.tokens, model.image.features)
        given["picture"] = model.regions(features)
    if model.text and "text" in inputs:
        given["states"] = torch.ones(2, 5, model.text.features)
        given["mask"] = torch.ones(2, 5, dtype=torch.bool)
    trace(model, model.forward, given, file := layers_file(target, inputs))
    if quantise(graph := onnx.load(file), weight_steps(), batched=True, smallest=HEADS_SIDE):
        onnx.save(graph, file)


def _error_against(model: PostModel, built: Callable[[], Runtime]) -> Callable[[], float]:
    """Measures how far the files, as they then stand, are from PyTorch."""
    expected = _outcomes(model, TorchRuntime(model, torch.device("cpu")))
    return lambda: float(np.abs(_outcomes(model, built()) - expected).max(1).mean())


def _outcomes(model: PostModel, runtime: Runtime) -> np.ndarray:
    """The probabilities of the probes: those with a picture, if the model sees."""
    windows = [found[0] for found in model.text.reader.windows(probes.TEXTS)] if model.text else []
    rows = [Row(window) for window in (*windows, *windows[:3])]
    if model.image:
        pictures = runtime.see(probes.frames(model.image.spec.size))
        rows = [Row(window, picture) for window in [[], *windows[2:3]] for picture in pictures]
    found = zip(rows, runtime.run(rows), strict=True)
    return np.stack([sentiment(model.spec, [outputs], row.inputs) for row, outputs in found])


if __name__ == "__main__":
    run_as_program(export)
