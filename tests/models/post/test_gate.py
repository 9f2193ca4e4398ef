import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from moodstream.models.post.gate import Gate
from moodstream.models.post.readout import is_settled, sentiment
from moodstream.models.post.spec import TARGET_LABELS, PostSpec

SPEC = PostSpec(
    labels=TARGET_LABELS,
    architecture={
        "text": {"name": "any"},
        "image": {"name": "any", "summary": True},
        "fusion": {"text_alone": True},
        "gate": {},
    },
    calibration={"text": {"temperature": 1.3, "bias": [0.2, 0, -0.1]}},
)
logits = st.lists(st.floats(-8, 8), min_size=3, max_size=3).map(np.array)


def shown(summary, fused):
    gate = Gate([1, 1, 1], 3, reach=4)
    gate.scenes.copy_(torch.eye(3))
    return gate(gate.leads(torch.tensor([summary])), torch.tensor([fused]))[0].tolist()


@given(logits)
def test_no_fusion_opens_the_gate_to_a_plainly_everyday_picture(fused):
    assert shown([0.85, 1.0, 0.85], (100 * fused).tolist()) == pytest.approx([0, 1, 0], abs=0.01)


def test_a_clear_scene_decides_and_the_fusion_settles_a_doubtful_one():
    assert shown([1.0, 0.9, 0.9], [0.0, 0, 0]) == pytest.approx([1, 0, 0], abs=0.01)
    assert shown([0.9, 0.9, 1.0], [0.0, 0, 0]) == pytest.approx([0, 0, 1], abs=0.01)
    assert shown([0.9, 1.0, 1.0], [0.0, 20, 0]) == pytest.approx([0, 1, 0], abs=0.02)
    assert shown([0.9, 1.0, 1.0], [0.0, 0, 20]) == pytest.approx([0, 0, 1], abs=0.02)


@given(st.lists(st.tuples(logits, logits), min_size=1, max_size=4))
def test_a_picture_takes_nothing_from_what_the_words_feel(windows):
    rows = [
        {"sentiment": words, "picture": np.exp(picture) / np.exp(picture).sum()}
        for words, picture in windows
    ]
    alone = [{"sentiment": row["sentiment"]} for row in rows]
    words = sentiment(SPEC, alone, "text")
    both = sentiment(SPEC, rows, "text+image")
    assert both.sum() == pytest.approx(1)
    assert (both[::2] >= words[::2]).all()
    assert is_settled(SPEC, alone) == (words[::2].max() > 0.5)
    if is_settled(SPEC, alone):
        assert both.argmax() == words.argmax()
    closed = [row | {"picture": np.array([0, 1, 0])} for row in rows]
    closed = closed[:1] + rows[1:]
    assert sentiment(SPEC, closed, "text+image") == pytest.approx(words)
