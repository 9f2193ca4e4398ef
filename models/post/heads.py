"""Heads beside MLFC. They read the text backbone's states, so they cost no second pass."""

from torch import Tensor, nn

from moodstream.models.post.mlfc import AttentionPooling, Tokens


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
