import math

import pytest
import torch

from moodstream.train.post.config import Losses
from moodstream.train.post.losses import Objective, dbcl


def test_dbcl_rewards_matching_a_post_with_its_own_view():
    posts = torch.eye(4)
    assert dbcl(posts, 3 * posts, 0.07) < 1e-4
    assert dbcl(posts, posts.roll(1, 0), 0.07) > 10
    assert dbcl(posts, torch.ones(4, 4), 0.07).item() == pytest.approx(math.log(4))


@pytest.mark.parametrize(
    ("term", "uses_views"), [("supcon", True), ("lbcl", False), ("dbcl", True)]
)
def test_each_term_is_finite_with_a_class_that_appears_once(term, uses_views):
    torch.manual_seed(0)
    representation = torch.randn(8, 6, requires_grad=True)
    loss = Objective(Losses(**{term: 1}), 6)(
        torch.zeros(8, 3), representation, torch.tensor([0, 0, 0, 2])
    )
    loss.backward()
    assert math.log(3) < loss < math.inf
    assert representation.grad[:4].any()
    assert representation.grad[4:].any() == uses_views
