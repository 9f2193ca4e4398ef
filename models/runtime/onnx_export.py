"""Builds a post model for ONNX Runtime. A program, so that torch's memory goes when it ends."""

import io
import shutil
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from moodstream.models.post.network import Stages
from moodstream.models.runtime import probes
from moodstream.models.runtime.in_onnx import (
    DESCRIPTION_FILE,
    TOKENIZER_FILE,
    WORD_VECTORS_FILE,
    OnnxRuntime,
)
from moodstream.models.runtime.in_torch import TorchRuntime
from moodstream.models.runtime.int8 import quantise, weight_steps
from moodstream.models.runtime.interface import Row, Runtime
from moodstream.models.runtime.loading import load_stages
from moodstream.models.spec import PostSpec, inputs_of
from moodstream.models.store.folder import ModelError, read_spec

# The mean, over the probes, of the largest change in a probability.
EXPORT_TOLERANCE = 0.005
INT8_TOLERANCE = {"read": 0.02, "see": 0.05}
_FREE_AXES = {
    "words": {0: "rows", 1: "tokens"},
    "states": {0: "rows", 1: "tokens"},
    "mask": {0: "rows", 1: "tokens"},
    "picture": {0: "rows"},
    "pixels": {},
}


class _Stage(nn.Module):
    def __init__(self, stages: Stages, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.stages, self.forward = stages, function


class Build:
    def __init__(self, model: Path, target: Path) -> None:
        self._spec, self._target = read_spec(model, PostSpec), target
        self._stages, reader = load_stages(model, torch.float32)
        if reader:
            shutil.copyfile(reader.file, target / TOKENIZER_FILE)
        image = self._spec.architecture.image
        self._windows = [found[0] for found in reader.windows(probes.TEXTS)] if reader else []
        self._frames = probes.frames(image.size) if image else []

    def write(self) -> str:
        """Returns the precision of each backbone. Raises if the model cannot be exported."""
        expected = self._outcomes(TorchRuntime(self._stages, torch.device("cpu")))
        self._export_all()
        if max(self._errors(expected).values()) > EXPORT_TOLERANCE:
            raise ArithmeticError("the exported model gives other results")
        precisions = {}
        for stage, title in (("read", "text"), ("see", "images")):
            if (file := self._target / f"{stage}.onnx").exists():
                precisions[title], exact = "fp32", file.read_bytes()
                model = onnx.load_from_string(exact)
                if quantise(model, weight_steps(), batched=stage == "read"):
                    onnx.save(model, file)
                    if self._errors(expected)[stage] <= INT8_TOLERANCE[stage]:
                        precisions[title] = "int8"
                    else:
                        file.write_bytes(exact)
        return ", ".join(f"{title} in {precision}" for title, precision in precisions.items())

    def _export_all(self) -> None:
        stages, given = self._stages, {}
        for backbone in (stages.text, stages.vision and stages.vision.encoder):
            if backbone:
                backbone.set_attn_implementation("eager")
        if stages.text:
            # Outside the graph and in 16 bits: the table is most of a multilingual model.
            table = stages.text.get_input_embeddings().weight.half()
            np.save(self._target / WORD_VECTORS_FILE, table.numpy())
            ids = torch.tensor([self._windows[1]] * 2)
            mask = torch.ones_like(ids, dtype=torch.bool)
            mask[0, -1] = False  # so that no shortcut for unpadded batches is traced
            states = self._export(
                "read",
                lambda w, m: stages.text(inputs_embeds=w.float(), attention_mask=m)[0],
                words=table[ids],
                mask=mask,
            )
            given = {"states": states, "mask": mask}
            self._export("judge-text", lambda s, m: stages.judge(s, m, None), **given)
        if stages.vision:
            picture = self._export("see", stages.see, pixels=torch.tensor(self._frames[0][None]))
            self._export("judge-image", lambda p: stages.judge(None, None, p), picture=picture)
            if given:
                self._export(
                    "judge-text+image", stages.judge, **given, picture=picture.repeat(2, 1, 1)
                )

    def _export(self, name: str, function: Callable[..., Tensor], **inputs: Tensor) -> Tensor:
        exported = io.BytesIO()
        # By tracing: the newer exporter takes ten times as long. The probes check the result.
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                _Stage(self._stages, function).eval(),
                tuple(inputs.values()),
                exported,  # type: ignore[arg-type]
                dynamo=False,
                opset_version=20,
                input_names=list(inputs),
                dynamic_axes={key: _FREE_AXES[key] for key in inputs},
            )
        (self._target / f"{name}.onnx").write_bytes(exported.getbuffer())
        return function(*inputs.values())

    def _outcomes(self, network: Runtime) -> dict[str, np.ndarray]:
        """The probabilities of the probes that test each backbone."""
        pictures = list(network.see(self._frames)) if self._frames else []
        rows = {
            "read": [Row(window, None) for window in (*self._windows, *self._windows[:3])],
            "see": [Row(w, picture) for w in [[], *self._windows[2:3]] for picture in pictures],
        }
        return {
            stage: np.stack(
                [
                    self._spec.probabilities(
                        logits[None], inputs_of(bool(row.window), stage == "see")
                    )
                    for row, logits in zip(found, network.logits(found), strict=True)
                ]
            )
            for stage, found in rows.items()
            if found
        }

    def _errors(self, expected: dict[str, np.ndarray]) -> dict[str, float]:
        return {
            stage: float(np.nan_to_num(np.abs(found - expected[stage]), nan=1).max(1).mean())
            for stage, found in self._outcomes(OnnxRuntime(self._target)).items()
        }


def main(model: Path, target: Path) -> None:
    partial = target.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    build = Build(model, partial)
    try:
        description = build.write()
    except (OSError, MemoryError):
        raise
    except Exception as error:  # an unusual backbone can fail in the exporter in any way
        description = f"{type(error).__name__}: {str(error)[:200]}"
        for file in partial.iterdir():
            file.unlink()
    (partial / DESCRIPTION_FILE).write_text(description, encoding="utf-8")
    partial.rename(target)


if __name__ == "__main__":
    try:
        main(*map(Path, sys.argv[1:]))
    except (ModelError, OSError) as error:
        print(error)
        sys.exit(1)
