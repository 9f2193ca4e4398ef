"""A name's verdict, from the logits of a post's windows."""

import numpy as np
import torch

from moodstream.feeds.tags import TAG_HEADS
from moodstream.models.post.heads import TargetHead
from moodstream.models.post.mlfc import Tokens
from moodstream.models.post.readout import read_targets
from moodstream.models.post.spec import TARGET_LABELS, FusionSpec, PostSpec
from moodstream.models.text.tokens import Place
from moodstream.records.results import Result, label_of

BAD, FLAT, GOOD = 4 * np.eye(3)
FIRST, SECOND = [Place(0, slice(1, 2))], [Place(1, slice(1, 2))]


def verdicts(windows, *names, from_post=True):
    parts = {"text": {"name": "any"}, "targets": True, "from_post": from_post}
    spec = PostSpec(labels=TARGET_LABELS, architecture=parts)
    found = read_targets(spec, [{"targets": np.stack(tokens)} for tokens in windows], names)
    return [shares and label_of(shares) for shares in found]


def test_a_name_takes_what_a_later_window_passes_on():
    assert verdicts([(FLAT, FLAT), (FLAT, FLAT), (BAD, FLAT)], FIRST, []) == ["negative", None]


def test_a_window_about_another_name_passes_nothing_on():
    windows = [(FLAT, GOOD), (FLAT, BAD)]
    assert verdicts(windows, FIRST, SECOND) == ["positive", "negative"]
    assert verdicts(windows, FIRST) == ["positive"]


def test_a_model_of_format_1_judges_a_name_within_its_window():
    assert verdicts([(FLAT, FLAT), (BAD, FLAT)], FIRST, from_post=False) == ["neutral"]


def test_without_cause_every_token_has_the_posts_verdict():
    head = TargetHead(8, FusionSpec(width=8, heads=2), 3, from_post=True)
    torch.nn.init.constant_(head.cause[1].bias, -50)
    post, text = torch.randn(2, 3), Tokens(torch.randn(2, 5, 8), torch.ones(2, 5, dtype=torch.bool))
    assert torch.allclose(head(text, post), post[:, None].expand(2, 5, 3))


def test_each_head_of_tags_has_its_field_in_a_result():
    assert TAG_HEADS.keys() <= set(Result.__struct_fields__)
