import numpy as np
import pytest
import torch
from transformers import ResNetConfig, SiglipImageProcessor, SiglipVisionConfig, SiglipVisionModel

from moodstream.models.backbones.merging import check_merges, merged_pass
from moodstream.models.runtime.choice import load_runtime
from moodstream.models.runtime.sessions import open_session
from moodstream.models.runtime.tracing import trace
from moodstream.models.store.errors import ModelError

SIZES = {"hidden_size": 24, "intermediate_size": 16, "num_hidden_layers": 3}
CONFIG = SiglipVisionConfig(image_size=20, patch_size=4, **SIZES)
MERGES = [7, 0, 9]


@pytest.fixture
def tower():
    torch.manual_seed(0)
    return SiglipVisionModel(CONFIG).requires_grad_(False).eval()


def test_without_merges_it_is_the_towers_own_pass(tower):
    own = tower(pixels := torch.randn(2, 3, 20, 20))
    found = merged_pass(tower, pixels, [0])
    torch.testing.assert_close(found, (own.last_hidden_state, own.pooler_output))


def test_the_schedule_leaves_so_many_tokens_whatever_shares_the_batch(tower):
    states, summary = merged_pass(tower, pixels := torch.randn(3, 3, 20, 20), MERGES)
    assert states.shape == (3, 25, 24)
    assert [len(patches.unique(dim=0)) for patches in states] == [25 - sum(MERGES)] * 3
    torch.testing.assert_close(merged_pass(tower, pixels[1:2], MERGES), (states[1:2], summary[1:2]))


def test_equal_patches_merge_first_and_keep_their_state(tower):
    tower.embeddings.position_embedding.weight.zero_()
    pixels = torch.randn(1, 3, 20, 20)
    pixels[..., :4, 16:] = pixels[..., :4, 4:8]  # patches 4 and 1
    # In the last layer, where no later attention can miss the twin.
    states, _ = merged_pass(tower, pixels, [0, 0, 1])
    torch.testing.assert_close(states, tower(pixels).last_hidden_state, atol=1e-4, rtol=0)


def test_an_export_merges_each_picture_in_its_own_way(tower, tmp_path):
    def see(pixels):
        return {"states": merged_pass(tower, pixels, MERGES)[0]}

    traced, other = torch.randn(2, 1, 3, 20, 20)
    trace(tower, see, {"pixels": traced}, tmp_path / "see.onnx")
    (found,) = open_session(tmp_path / "see.onnx").run(None, {"pixels": other.numpy()})
    np.testing.assert_allclose(found, see(other)["states"], atol=1e-4)


@pytest.mark.parametrize(
    ("config", "merges", "message"),
    [
        (ResNetConfig(), [1], "needs a SigLIP backbone"),
        (CONFIG, [1, 1, 1, 1], "longer than the 3 layers"),
        (CONFIG, [12, 7], "cannot take 7 of 13 tokens"),
    ],
)
def test_a_schedule_that_cannot_run_is_refused(config, merges, message):
    with pytest.raises(ModelError, match=message):
        check_merges(config, 20, merges)


def test_a_folders_schedule_reaches_both_runtimes(tower, new_model, tmp_path):
    for part in (tower, SiglipImageProcessor()):
        part.save_pretrained(tmp_path / "tower")
    frame = np.random.default_rng(0).integers(256, size=(20, 20, 3), dtype=np.uint8)

    def seen(merges, precision):
        torch.manual_seed(0)
        image = {"name": str(tmp_path / "tower"), "size": 20, "grid": 5, "merges": merges}
        return load_runtime(new_model(image=image), "cpu", precision).runtime.see([frame])

    np.testing.assert_allclose(seen(MERGES, "auto"), merged := seen(MERGES, "fp32"), atol=1e-3)
    assert np.abs(merged - seen([], "fp32")).max() > 0.1
