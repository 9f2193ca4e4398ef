"""What a post model is made of: the content of `model.json`. Imports no torch."""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from moodstream.models.text.windows import Probabilities, combine_windows

Inputs = Literal["text", "image", "text+image"]
Precision = Literal["auto", "fp32", "bf16", "fp16"]


def inputs_of(has_text: bool, has_image: bool) -> Inputs:
    return "text" if not has_image else "text+image" if has_text else "image"


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class BackboneSpec(Strict):
    name: str = Field(description="A hub name or a folder.")
    revision: str | None = Field(None, description="The hub commit. Training fills it in.")


class TextSpec(BackboneSpec):
    window: int = Field(64, ge=8, description="Most tokens read at once.")


class ImageSpec(BackboneSpec):
    size: int = Field(224, ge=16, description="Side of the square that images are scaled to.")
    grid: int = Field(7, ge=0, description="The feature map is averaged to grid x grid regions.")
    summary: bool = Field(False, description="Add the backbone's pooled output as a token.")

    @property
    def tokens(self) -> int:
        return self.grid**2 + self.summary

    @model_validator(mode="after")
    def _has_a_token(self) -> Self:
        if not self.tokens:
            raise ValueError("`grid` is 0 and `summary` is off, so an image gives no tokens")
        return self


class FusionSpec(Strict):
    width: int = Field(768, gt=0)
    heads: int = Field(12, gt=0)
    layers: int = Field(3, ge=0, description="Fusion Transformer layers.")
    image_layers: int = Field(2, ge=0, description="Image Transformer layers.")
    convolution: bool = Field(True, description="Off gives the paper's MLF.")
    expansion: int = Field(4, gt=0, description="Feed-forward size, in widths.")
    dropout: float = Field(0.1, ge=0, lt=1)
    text_alone: bool = Field(
        False, description="Posts without images get their own layers, which images cannot disturb."
    )
    gelu_logits: bool = Field(False, description="The paper's equation 6.")

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"`heads` ({self.heads}) must divide `width` ({self.width})")
        return self


class Architecture(Strict):
    text: TextSpec | None = None
    image: ImageSpec | None = None
    fusion: FusionSpec = FusionSpec()

    @model_validator(mode="after")
    def _has_a_backbone(self) -> Self:
        if not (self.text or self.image):
            raise ValueError("a model needs a `text` backbone, an `image` backbone or both")
        return self


class Calibration(Strict):
    """probabilities = softmax(logits / temperature + bias)"""

    temperature: float = Field(gt=0)
    bias: list[float]


class PostSpec(Strict):
    format: Literal[1] = 1
    kind: Literal["mlfc"] = "mlfc"
    labels: list[str] = Field(min_length=2)
    architecture: Architecture
    calibration: dict[Inputs, Calibration] = {}

    def probabilities(self, window_logits: np.ndarray, inputs: Inputs) -> Probabilities:
        """A post's calibrated probabilities, in the order of `labels`."""
        logits = window_logits.astype(np.float64)
        if calibration := self.calibration.get(inputs):
            logits = logits / calibration.temperature + calibration.bias
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return combine_windows(odds / odds.sum(1, keepdims=True), self.labels)
