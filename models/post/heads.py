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

    def forward(self, text: Tokens) -> Tensor:
        """Returns [batch, classes]."""
        return self.classifier(self.pooling(self.project(text.values), text.mask)).float()


class TargetHead(nn.Module):
    """The feeling towards each token. A name's verdict is the mean over its tokens.

    So the pass is the same whichever names are asked about, and however many.
    """

    def __init__(self, features: int, spec: FusionSpec, classes: int) -> None:
        super().__init__()
        self.project = nn.Linear(features, spec.width)
        self.attend = TransformerLayer(spec)
        self.classifier = nn.Sequential(nn.LayerNorm(spec.width), nn.Linear(spec.width, classes))

    def forward(self, text: Tokens) -> Tensor:
        """Returns [batch, length, classes]."""
        return self.classifier(self.attend(self.project(text.values), text.mask)).float()
