import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from moodstream.models.post.spec import PostSpec
from moodstream.models.store import folder
from moodstream.models.store.errors import ModelError
from moodstream.models.store.folder import digest, find_model, read_spec
from moodstream.models.store.text_changes import changes_digest, changes_folder
from moodstream.models.store.weights import (
    apply_changes,
    decode_weights,
    encode_weights,
    find_changes,
)
from moodstream.models.video.spec import VideoSpec
from moodstream.train.shipping import ship
from tests.commands import moodstream, records

# Copies of 0.5's shipped video model name their text backbone by this.
RELEASED_BACKBONE = "f6e2de81d7520781e310b36aa2c89f09c7296321313ecc4fcb63c623cc547672"


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(find_model("shipped", "post"), tmp_path / "model")


def edit_spec(model, **changes):
    path = model / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_digest_follows_weights_spec_and_preprocessing(copy, monkeypatch):
    digests = [digest(copy)]
    assert digests == [digest(find_model("shipped", "post"))]
    edit_spec(copy, calibration={})
    digests.append(digest(copy))
    (copy / "weights.safetensors").write_bytes(b"other")
    digests.append(digest(copy))
    monkeypatch.setattr(folder, "PREPROCESSING_VERSION", -1)
    assert len({*digests, digest(copy)}) == 4


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"format": 99}, "format 99"), ({"labels": 3}, "labels"), ({"kind": "abgru"}, "kind")],
)
def test_an_unreadable_spec_names_its_cause(copy, changes, cause):
    edit_spec(copy, **changes)
    with pytest.raises(ModelError, match=cause):
        read_spec(copy, PostSpec)


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"no model\.json"):
        read_spec(tmp_path, PostSpec)


@pytest.mark.parametrize(("bits", "error"), [(8, 2e-4), (4, 3e-3)])
def test_only_changes_are_stored_and_they_restore_the_tuned_weights(bits, error):
    torch.manual_seed(0)
    pretrained, tuned, head = (torch.nn.Linear(32, 8) for _ in range(3))
    tuned.load_state_dict(
        {"weight": pretrained.weight + 0.01 * torch.randn(8, 32), "bias": pretrained.bias}
    )
    stored = encode_weights(head.state_dict(), find_changes(tuned, pretrained), bits)
    own, changes = decode_weights(stored)
    assert list(changes) == ["weight"]
    assert torch.equal(own["weight"], head.weight.half())

    torch.testing.assert_close(decode_weights(encode_weights({}, changes, bits))[1], changes)
    apply_changes(pretrained, changes)
    torch.testing.assert_close(pretrained.weight, tuned.weight, atol=error, rtol=0)


@pytest.mark.slow
def test_a_post_model_of_format_1_answers_as_in_the_release_that_wrote_it():
    """Its heads are untrained. The scores are those of 0.5.0."""
    flags = "--post-model", Path(__file__).with_name("format-1"), "--precision=fp32"
    text = "Acme lost my bag 🔥, but Rival was sooo kind"
    (result,) = records(moodstream("score", *flags, "--terms=acme,rival", "--text", text))
    scores = [found["score"] for found in (result, *result["targets"])]
    assert [*scores, result["sarcasm"]] == pytest.approx([0.1463, 0.1501, 0.0775, 0.5734], abs=1e-3)
    assert "promotion" not in result


@pytest.mark.parametrize("margin", [{}, {"nonverbal_margin": 0.5}])
def test_a_video_model_of_format_1_keeps_its_damping(tmp_path, margin):
    model = shutil.copytree(find_model("shipped", "video"), tmp_path / "model")
    fields = json.loads((model / "model.json").read_text())
    del fields["trust"], fields["shared_text"], fields["architecture"]["encoders"]["faces"]
    fields |= {"format": 1, "nonverbal_weight": 0.25} | margin
    (model / "model.json").write_text(json.dumps(fields))
    spec = read_spec(model, VideoSpec)
    values = spec.trust.applied(np.zeros(3), np.full(3, 4), ["audio", "vision", "audio+vision"])
    assert values.tolist() == [0.5 if margin else 1] * 3
    assert not spec.architecture.encoders.faces
    assert changes_folder(model, spec) == model


def test_the_shipped_video_model_has_its_own_text_backbone():
    video = find_model("shipped", "video")
    assert changes_folder(video, read_spec(video, VideoSpec)) == video


def test_a_copied_video_model_takes_no_other_post_models_backbone(tmp_path, new_model):
    video = shutil.copytree(find_model("shipped", "video"), tmp_path / "kept" / "video")
    spec, beside = read_spec(video, VideoSpec), tmp_path / "kept" / "post"
    beside.mkdir()
    shutil.copy(new_model("text") / "weights.safetensors", beside)
    spec.shared_text = RELEASED_BACKBONE
    assert changes_digest(changes_folder(video, spec)) == RELEASED_BACKBONE
    spec.shared_text = changes_digest(beside)
    assert changes_folder(video, spec) == beside
    spec.shared_text = "that of an earlier release"
    with pytest.raises(ModelError, match="shipped with it"):
        changes_folder(video, spec)


@pytest.mark.parametrize("shape", [(64, 200), (200, 64), (96, 96)])
def test_a_change_of_low_rank_is_stored_as_its_factors(shape):
    torch.manual_seed(0)
    weight, change = torch.randn(shape), torch.randn(shape[0], 4) @ torch.randn(4, shape[1]) / 100
    stored = encode_weights({}, {"layer.weight": (weight + change) - weight}, 8)
    assert sum(value.nbytes for value in stored.values()) < 4 * sum(shape) + 100
    (name, restored), *others = decode_weights(stored)[1].items()
    assert (name, others) == ("layer.weight", [])
    assert (restored - change).norm() < 0.02 * change.norm()


def test_any_shipped_folder_is_a_built_in_name(tmp_path, monkeypatch):
    ship(find_model("shipped", "post"), "other", tmp_path)
    monkeypatch.setattr(folder, "SHIPPED", tmp_path)
    assert folder.built_in_names() == ["shipped", "other"]
    assert read_spec(find_model("other", "post"), PostSpec).kind == "mlfc"


def test_a_folder_that_asks_for_token_merging_opens():
    spec = json.loads((find_model("shipped", "post") / folder.SPEC_FILE).read_bytes())
    whole = PostSpec.model_validate(spec)
    spec["architecture"]["image"]["merges"] = [0, 30, 30]
    assert PostSpec.model_validate(spec) == whole
