"""MLFC's layers above the backbones: image Transformer, CNN + Transformer fusion, pooling."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

if TYPE_CHECKING:  # the GPU benchmark runs where there is no pydantic
    from moodstream.models.post.spec import FusionSpec


class Tokens(NamedTuple):
    values: Tensor  # [batch, length, width]
    mask: Tensor  # [batch, length], true where a token is real


class TransformerLayer(nn.Module):
    """Pre-norm. Attention is written out: on a CPU the fused op's backward is far slower."""

    def __init__(self, spec: FusionSpec) -> None:
        super().__init__()
        width, hidden = spec.width, spec.width * spec.expansion
        self.heads = spec.heads
        self.to_qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge_heads = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width)
        )
        self.dropout = nn.Dropout(spec.dropout)

    def forward(self, values: Tensor, mask: Tensor | None = None) -> Tensor:
        qkv = self.to_qkv(values).unflatten(2, (3, self.heads, -1))
        query, key, value = qkv.permute(2, 0, 3, 1, 4)  # each [batch, heads, length, size]
        scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3)
        if mask is not None:
            scores = scores.masked_fill(~mask[:, None, None, :], -torch.inf)
        attended = (scores.softmax(-1) @ value).transpose(1, 2).flatten(2)
        values = values + self.dropout(self.merge_heads(attended))
        return values + self.dropout(self.feed_forward(values))


class ImageTransformer(nn.Module):
    """Equations 1 and 2: one token a region, then a Transformer over the regions."""

    def __init__(self, spec: FusionSpec, features: int, regions: int) -> None:
        super().__init__()
        self.project = nn.Sequential(
            nn.Linear(features, spec.width), nn.LayerNorm(spec.width), nn.Dropout(spec.dropout)
        )
        self.position = nn.Parameter(0.02 * torch.randn(regions, spec.width))
        self.layers = nn.Sequential(*(TransformerLayer(spec) for _ in range(spec.image_layers)))

    def forward(self, features: Tensor) -> Tensor:
        """[images, regions, features] to [images, regions, width]."""
        return self.layers(self.project(features) + self.position)


class Fusion(nn.Module):
    """Equation 4: a convolution for local features, then a Transformer for global ones."""

    def __init__(self, spec: FusionSpec) -> None:
        super().__init__()
        self.convolution = (
            nn.Conv1d(spec.width, spec.width, 3, padding=1) if spec.convolution else None
        )
        self.layers = nn.ModuleList(TransformerLayer(spec) for _ in range(spec.layers))
        self.norm = nn.LayerNorm(spec.width)

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        if self.convolution is not None:
            # Zeroed padding looks like the sequence's edge, whatever else is in the batch.
            values = values * mask[..., None]
            values = values + functional.gelu(
                self.convolution(values.transpose(1, 2)).transpose(1, 2)
            )
        for layer in self.layers:
            values = layer(values, mask)
        return self.norm(values)


class AttentionPooling(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = max(width // 2, 1)
        self.score = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, 1))

    def forward(self, values: Tensor, mask: Tensor) -> Tensor:
        weights = self.score(values).float().masked_fill(~mask[..., None], -torch.inf).softmax(1)
        return (weights * values).sum(1)


class MLFC(nn.Module):
    def __init__(
        self,
        spec: FusionSpec,
        classes: int,
        text_features: int | None,
        image_shape: tuple[int, int] | None,
    ) -> None:
        """image_shape is (regions, features). A modality without a size has no branch."""
        super().__init__()
        if text_features:
            self.text = nn.Sequential(
                nn.Linear(text_features, spec.width),
                nn.LayerNorm(spec.width),
                nn.Dropout(spec.dropout),
            )
        if image_shape:
            self.image = ImageTransformer(spec, features=image_shape[1], regions=image_shape[0])
        self.fusion = Fusion(spec)
        self.pooling = AttentionPooling(spec.width)
        self.classifier = nn.Linear(spec.width, classes)
        self.width, self.gelu_logits = spec.width, spec.gelu_logits
        separate = spec.text_alone and text_features and image_shape
        self.text_alone = MLFC(spec, classes, text_features, None) if separate else None

    def forward(self, text: Tokens | None, picture: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the logits [batch, classes] and the representation R [batch, width].

        `text` is the backbone's output, and `picture` [batch, regions, width] is `self.image`'s.
        """
        if picture is None and self.text_alone is not None:
            return self.text_alone(text, None)
        parts = []
        # Image first: after the text, padding would decide which tokens are neighbours.
        if picture is not None:
            parts.append(Tokens(picture, torch.ones_like(picture[:, :, 0], dtype=torch.bool)))
        if text is not None:
            parts.append(Tokens(self.text(text.values), text.mask))
        values = torch.cat([part.values for part in parts], dim=1)
        mask = torch.cat([part.mask for part in parts], dim=1)
        representation = self.pooling(self.fusion(values, mask), mask)
        logits = self.classifier(representation).float()
        return functional.gelu(logits) if self.gelu_logits else logits, representation


class Shortcut(nn.Module):
    """A linear reading of the image backbone's summary, which a few thousand posts fit well."""

    # Unit vectors have small parts, and their weights would take too many steps to grow.
    SCALE = 4

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(classes, features))

    def leads(self, summary: Tensor) -> Tensor:
        """[frames, features] to logits, [frames, classes]."""
        return self.SCALE * functional.normalize(summary.float(), dim=1) @ self.weight.T
