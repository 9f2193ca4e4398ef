"""A user's own model, on its way into the fast runtime."""

import shutil

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel

from moodstream.models.post.rows import Row
from moodstream.models.post.spec import PostSpec
from moodstream.models.runtime import builds, post_export
from moodstream.models.runtime.built_text import open_text
from moodstream.models.runtime.choice import load_runtime, post_build
from moodstream.models.runtime.ctranslate2_export import LOADERS
from moodstream.models.runtime.device import choose_dtype
from moodstream.models.store.errors import ModelError
from moodstream.models.store.folder import read_spec
from tests.toy_models import FUSION, WORDS

TAGS = {"emotions": {"classes": ["joy", "fear"]}, "sarcasm": {"classes": ["sarcastic"]}}


def outputs(folder, precision="auto"):
    runtime, reader, description = load_runtime(folder, "cpu", precision, map)
    rows = [Row(found[0]) for found in reader.windows(["good", "bad a b c"])] if reader else []
    if read_spec(folder, PostSpec).architecture.image:
        (picture,) = runtime.see([np.full((16, 16, 3), 90, np.uint8)])
        rows += [Row([], picture), *(row._replace(picture=picture) for row in rows)]
    found = runtime.run(rows)
    for row, each in zip(rows, found, strict=True):
        if "targets" in each:  # each runtime pads in its own way
            each["targets"] = each["targets"][: len(row.window)]
    return found, description


@pytest.mark.parametrize("modalities", [("text", "image"), ("text",), ("image",)], ids="+".join)
def test_its_export_gives_every_output_that_pytorch_gives(new_model, modalities):
    folder = new_model(
        *modalities, **{"tags": TAGS, "targets": True} if "text" in modalities else {}
    )
    found, description = outputs(folder)
    assert "ONNX Runtime" in description
    assert ("sarcasm" in found[0]) == ("text" in modalities)
    torch.testing.assert_close(found, outputs(folder, "fp32")[0], atol=5e-3, rtol=0)


@pytest.fixture
def wide_model(new_model, backbones, tmp_path):
    """Wide enough for 8 bits. Returns its folder and its backbone."""

    def save(family):
        shutil.copytree(backbones["text"]["name"], own := tmp_path / "backbone")
        sizes = {
            "hidden_size": 256,
            "intermediate_size": 256,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
        }
        torch.manual_seed(0)
        config = AutoConfig.for_model(family, vocab_size=len(WORDS), pad_token_id=0, **sizes)
        encoder = AutoModel.from_config(config).eval()
        encoder.save_pretrained(own)
        return new_model(text={"name": str(own)}), encoder

    return save


@pytest.mark.parametrize("family", [*LOADERS, "electra"])
def test_each_family_of_backbones_keeps_its_states(wide_model, family):
    folder, encoder = wide_model(family)
    assert outputs(folder)[1].endswith(
        "CTranslate2" if family in LOADERS else "int8 on ONNX Runtime"
    )
    rows = [[2, 4, 5, 6, 7, 3], [2, 9, 3]]
    for row, found in zip(rows, open_text(post_build(folder, "words"))(rows, 6), strict=True):
        expected = encoder(torch.tensor([row])).last_hidden_state[0].detach()
        np.testing.assert_allclose(found[: len(row)], expected, atol=0.1)


def test_a_backbone_that_int8_harms_stays_in_fp32(wide_model, monkeypatch):
    monkeypatch.setitem(post_export.INT8_TOLERANCE, "words", 0)
    assert outputs(wide_model("bert")[0])[1].endswith("words in fp32 on ONNX Runtime")


def test_a_failed_export_runs_in_pytorch_and_is_tried_again(new_model, monkeypatch):
    folder = new_model("text")
    with monkeypatch.context() as patch:
        patch.setattr(torch.onnx, "export", lambda *_, **__: 1 / 0)
        found, description = outputs(folder)
    assert [row["sentiment"].shape for row in found] == [(2,), (2,)]
    assert "PyTorch" in description
    assert "ZeroDivisionError" in description
    assert "ONNX Runtime" in outputs(folder)[1]


@pytest.mark.parametrize("damage", ["cut", "changed", "gone"])
def test_a_damaged_build_is_made_again(new_model, damage):
    build = post_build(folder := new_model("text"), "words")
    whole = {file: file.read_bytes() for file in build.iterdir()}
    for file, content in whole.items():
        file.write_bytes(content[:-2] + b"??" * (damage == "changed"))
        if damage == "gone":
            file.unlink()
        post_build(folder, "words")
        assert file.read_bytes() == content


def test_old_builds_are_removed(new_model, monkeypatch):
    monkeypatch.setattr(builds, "BUILDS_KEPT", 2)
    made = [post_build(new_model("text"), "words") for _ in range(3)]
    assert [build.is_dir() for build in made] == [False, True, True]


def test_text_needs_no_image_backbone(new_model, backbones, tmp_path):
    folder = new_model("text", "image", fusion=FUSION | {"text_alone": True})
    expected = outputs(folder, "fp32")[0][:2]
    spec = (folder / "model.json").read_text()
    (folder / "model.json").write_text(spec.replace(backbones["image"]["name"], f"{tmp_path}/gone"))
    runtime, reader, _ = load_runtime(folder, "cpu", "auto", map)
    found = runtime.run([Row(windows[0]) for windows in reader.windows(["good", "bad a b c"])])
    torch.testing.assert_close(found, expected, atol=5e-3, rtol=0)
    with pytest.raises(ModelError, match="gone cannot be loaded"):
        runtime.see([np.zeros((16, 16, 3), np.uint8)])


def test_pictures_that_cannot_be_exported_run_in_pytorch(new_model, monkeypatch):
    folder = new_model("text", "image")
    monkeypatch.setattr(post_export, "_build_pictures", lambda *_: 1 / 0)
    precision = "bf16" if choose_dtype(torch.device("cpu")) == torch.bfloat16 else "fp32"
    torch.testing.assert_close(outputs(folder)[0], outputs(folder, precision)[0])
