"""A user's own model, on its way into the fast engine."""

import numpy as np
import pytest
import torch

from moodstream.models.post.model import PostModel
from moodstream.models.runtime import onnx_builds, onnx_export
from moodstream.models.runtime.choice import load_runtime
from moodstream.models.runtime.interface import Row
from moodstream.models.spec import PostSpec
from moodstream.models.store.folder import read_spec


@pytest.fixture
def new_model(backbones, tmp_path):
    def save(*modalities):
        parts = {name: backbones[name] for name in modalities}
        fusion = {"width": 16, "heads": 2, "layers": 1, "image_layers": 1}
        spec = PostSpec(labels=["a", "b"], architecture=parts | {"fusion": fusion})
        PostModel(spec, torch.device("cpu"), torch.float32).save(tmp_path, 8)
        return tmp_path

    return save


def logits(folder, precision):
    network, reader, description = load_runtime(folder, "cpu", precision, map)
    rows = (
        [Row(found[0], None) for found in reader.windows(["good", "bad a b c"])] if reader else []
    )
    if read_spec(folder, PostSpec).architecture.image:
        (picture,) = network.see([np.full((16, 16, 3), 90, np.uint8)])
        rows += [Row([], picture), *(row._replace(picture=picture) for row in rows)]
    return network.logits(rows), description


@pytest.mark.parametrize("modalities", [("text", "image"), ("text",), ("image",)], ids="+".join)
def test_its_export_gives_what_pytorch_gives(new_model, modalities):
    found, description = logits(folder := new_model(*modalities), "auto")
    assert "ONNX Runtime" in description
    np.testing.assert_allclose(found, logits(folder, "fp32")[0], atol=2e-3)


def test_a_backbone_that_int8_harms_stays_in_fp32(new_model, monkeypatch):
    monkeypatch.setattr("moodstream.models.runtime.int8.SMALLEST_SIDE", 8)
    monkeypatch.setitem(onnx_export.INT8_TOLERANCE, "read", 0)
    assert logits(new_model("text"), "auto")[1].endswith("text in fp32")


def test_a_model_that_cannot_be_exported_runs_in_pytorch(new_model, monkeypatch):
    monkeypatch.setattr(torch.onnx, "export", lambda *_, **__: 1 / 0)
    found, description = logits(new_model("text"), "auto")
    assert found.shape == (2, 2)
    assert "PyTorch" in description
    assert "ZeroDivisionError" in description


def test_old_builds_are_removed(new_model, monkeypatch):
    monkeypatch.setattr(onnx_builds, "BUILDS_KEPT", 2)
    builds = [onnx_builds.find_build(new_model("text")) for _ in range(3)]
    assert [build.is_dir() for build in builds] == [False, True, True]
