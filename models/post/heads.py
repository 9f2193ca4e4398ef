"""Heads beside MLFC. They read the text backbone's states, so they cost no second pass."""

from __future__ import annotations

from typing import TYPE_CHECKING

from torch import Tensor, nn

from moodstream.models.post.mlfc import AttentionPooling, Tokens, TransformerLayer

if TYPE_CHECKING:  # the GPU benchmark runs where there is no pydantic
    from moodstream.models.post.spec import FusionSpec


class TagHead(nn.Module):
    """One logit for each class, any number of which may hold."""

    def __init__(self, features: int, width: int, classes: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Linear(features, width), nn.GELU())
        self.pooling = AttentionPooling(width)
        self.classifier = nn.Linear(width, classes)

    def forward(self, text: Tokens, _post: Tensor) -> Tensor:
        """Returns [batch, classes]."""
        return self.classifier(self.pooling(self.project(text.values), text.mask)).float()


class TargetHead(nn.Module):
    """The feeling towards each token. A name's verdict is the mean over its tokens.

    So the pass is the same whichever names are asked about, and however many.
    """

    def __init__(self, features: int, spec: FusionSpec, classes: int, from_post: bool) -> None:
        super().__init__()
        self.project = nn.Linear(features, spec.width)
        self.attend = TransformerLayer(spec)
        self.classifier = nn.Sequential(nn.LayerNorm(spec.width), nn.Linear(spec.width, classes))
        self.cause = None
        if from_post:
            self.cause = nn.Sequential(nn.LayerNorm(spec.width), nn.Linear(spec.width, 1))

    def forward(self, text: Tokens, post: Tensor) -> Tensor:
        """post: the window's own logits, [batch, classes]. Returns [batch, length, classes]."""
        values = self.attend(self.project(text.values), text.mask)
        own = self.classifier(values).float()
        if self.cause is None:
            return own
        # Detached, so that a name which departs from its post does not pull the post along.
        post = post.detach()[:, None]
        return post + self.cause(values).float().sigmoid() * (own - post)
