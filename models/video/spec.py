"""What a video model is made of: the content of its `model.json`. Imports no torch."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from moodstream.models.spec import BackboneSpec, ImageSpec, Strict, TextSpec

Modality = Literal["text", "audio", "vision"]
LABELS = ["negative", "neutral", "positive"]


class SpeechSpec(BackboneSpec):
    voice_layer: int = Field(3, ge=1, description="The encoder layer that describes the voice.")


class Encoders(Strict):
    """From raw media to features. A model trained on feature files has none, and cannot serve."""

    text: TextSpec
    speech: SpeechSpec
    image: ImageSpec


class AbGruSpec(Strict):
    hidden: dict[Modality, int | None] = Field(description="GRU size; null drops the modality.")
    cell: Literal["gru", "lstm"] = "gru"
    layers: int = Field(2, ge=1)
    text_reduction: int = Field(64, gt=0)
    fusion: Literal["low_rank", "tensor"] = "low_rank"
    rank: int = Field(4, gt=0)
    fused: int = Field(128, gt=0)
    dropout: float = Field(0.5, ge=0, lt=1)

    @property
    def sizes(self) -> dict[Modality, int]:
        return {modality: size for modality, size in self.hidden.items() if size}

    @model_validator(mode="after")
    def _has_a_modality(self) -> Self:
        if not self.sizes:
            raise ValueError("`hidden` leaves no modality")
        return self


class Ordinal(Strict):
    """P(negative) = sigmoid((low - value) / scale), and P(positive) likewise above `high`."""

    low: float = -0.5
    high: float = 0.5
    scale: float = Field(0.5, gt=0)

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        """[values, LABELS]"""
        margins = np.stack([self.low - values, values - self.high]) / self.scale
        negative, positive = (1 + np.tanh(margins / 2)) / 2
        return np.stack([negative, (1 - negative - positive).clip(0), positive], axis=1)


class VideoArchitecture(Strict):
    encoders: Encoders | None = None
    network: AbGruSpec


class VideoSpec(Strict):
    format: Literal[1] = 1
    kind: Literal["abgru"] = "abgru"
    architecture: VideoArchitecture
    features: dict[Modality, int] = Field(description="The input size of each modality.")
    nonverbal_weight: float = Field(
        1, gt=0, le=1, description="How much of their effect voice and picture keep beside words."
    )
    nonverbal_margin: float = Field(
        0, ge=0, le=1, description="An effect up to this size cannot reverse what the words say."
    )
    ordinal: Ordinal = Ordinal()
