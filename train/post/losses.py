"""Cross-entropy with the paper's three contrastive terms."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from moodstream.kernels.supcon import supcon
from moodstream.train.post.config import Losses


def dbcl(posts: Tensor, views: Tensor, temperature: float) -> Tensor:
    """InfoNCE: each post must pick its own view out of the batch."""
    posts, views = (functional.normalize(side.float(), dim=1) for side in (posts, views))
    with torch.autocast(posts.device.type, enabled=False):
        similarity = posts @ views.T / temperature
    return functional.cross_entropy(similarity, torch.arange(len(posts), device=posts.device))


class Objective(nn.Module):
    """Each contrastive term has a projection head of its own. None is saved with the model."""

    def __init__(self, weights: Losses, width: int) -> None:
        super().__init__()
        self.weights = weights
        self.heads = nn.ModuleDict(
            {
                term: nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
                for term in ("supcon", "lbcl", "dbcl")
                if getattr(weights, term)
            }
        )

    def forward(self, logits: Tensor, representation: Tensor, labels: Tensor) -> Tensor:
        """labels: [posts]. The other two hold the posts, then their views if any."""
        weights, posts = self.weights, len(labels)
        all_labels = labels.repeat(len(logits) // posts)
        loss = weights.cross_entropy * functional.cross_entropy(logits, all_labels)
        if weights.supcon:
            projected = self.heads["supcon"](representation)
            loss = loss + weights.supcon * supcon(projected, all_labels, weights.temperature)
        if weights.lbcl:
            projected = self.heads["lbcl"](representation[:posts])
            loss = loss + weights.lbcl * supcon(projected, labels, weights.temperature)
        if weights.dbcl:
            projected = self.heads["dbcl"](representation)
            loss = loss + weights.dbcl * dbcl(
                projected[:posts], projected[posts:], weights.temperature
            )
        return loss
