from itertools import combinations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from moodstream.models.video.abgru import AbGru, LowRankFusion, TensorFusion
from moodstream.models.video.spec import AbGruSpec, Trust

FEATURES = {"text": 7, "audio": 5, "vision": 3}
SUBSETS = [subset for size in (1, 2, 3) for subset in combinations(FEATURES, size)]
VARIANTS = [{"cell": "lstm"}, {"layers": 1}, {"fusion": "tensor"}] + [
    {"hidden": dict.fromkeys(subset, 4)} for subset in SUBSETS
]


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_no_padding_or_neighbour_changes_a_result_and_every_weight_learns(variant):
    torch.manual_seed(0)
    model = AbGru(AbGruSpec(**{"hidden": dict.fromkeys(FEATURES, 4)} | variant), FEATURES).eval()
    batch = [
        {modality: torch.randn(steps, FEATURES[modality]) for modality in subset}
        for subset, steps in zip(SUBSETS, (3, 9, 1, 6, 2, 12, 5), strict=True)
    ]
    together, words = model(batch)
    torch.testing.assert_close(together, torch.cat([model([item])[0] for item in batch]))
    unaccompanied = [{name: item[name] for name in item.keys() & {"text"}} for item in batch]
    torch.testing.assert_close(words, model(unaccompanied)[0])
    together.sum().backward()
    assert [name for name, value in model.named_parameters() if not value.grad.any()] == []


@pytest.mark.parametrize("sizes", [[3], [3, 2], [4, 1, 2], [2, 3, 1, 2]], ids=str)
def test_low_rank_fusion_is_the_full_tensor_that_its_factors_make(sizes):
    torch.manual_seed(0)
    low_rank, full = LowRankFusion(sizes, rank=3, out=5), TensorFusion(sizes, out=5)
    tensor = low_rank.rank_weights[:, None, None]
    for factor in low_rank.factors:
        tensor = (tensor[:, :, None] * factor[:, None]).flatten(1, 2)
    full.project.load_state_dict({"weight": tensor.sum(0).T, "bias": low_rank.bias})
    features = [torch.randn(6, size) for size in sizes]
    torch.testing.assert_close(low_rank(features), full(features))


@given(st.floats(-3, 3), st.floats(-3, 3), st.floats(0, 1))
def test_a_faint_cue_keeps_the_words_sign_and_a_stronger_one_never_counts_less(words, cue, margin):
    cues = np.array([cue, cue + 0.1])
    value, stronger = Trust(margin=margin).applied(np.array([words] * 2), cues, ["audio"] * 2)
    assert stronger >= value - 1e-9
    assert abs(cue) > margin or value * words >= 0
    assert abs(value - words - cue) <= margin + 1e-9


def test_voice_and_picture_are_each_trusted_by_their_own_share():
    trust = Trust(shares={"audio": 0.25, "vision": 0.5})
    values = trust.applied(np.ones(3), np.full(3, -2), ["audio", "vision", "audio+vision"])
    assert values.tolist() == [0.5, 0, -1]
