"""What a video model is made of: the content of its `model.json`. Imports no torch."""

from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from moodstream.models.spec import BackboneSpec, ImageSpec, Strict, TextSpec

Modality = Literal["text", "audio", "vision"]
Cues = Literal["audio", "vision", "audio+vision"]  # what an utterance has beside its words
LABELS = ["negative", "neutral", "positive"]


class SpeechSpec(BackboneSpec):
    voice_layer: int = Field(3, ge=1, description="The encoder layer that describes the voice.")


class EncodersSpec(Strict):
    """From raw media to features. A model trained on feature files has none, and cannot serve."""

    text: TextSpec
    speech: SpeechSpec
    image: ImageSpec
    faces: bool = Field(False, description="Of a frame with a face, see just that face.")


class AbGruSpec(Strict):
    hidden: dict[Modality, int | None] = Field(description="GRU size; null drops the modality.")
    cell: Literal["gru", "lstm"] = "gru"
    layers: int = Field(2, ge=1)
    text_reduction: int = Field(64, gt=0)
    fusion: Literal["low_rank", "tensor"] = "low_rank"
    rank: int = Field(4, gt=0)
    fused: int = Field(128, gt=0)
    dropout: float = Field(0.5, ge=0, lt=1)
    input_dropout: dict[Modality, Annotated[float, Field(ge=0, lt=1)]] = {}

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


class Trust(Strict):
    """How much of the effect of voice and picture held for people whom training never met."""

    shares: dict[Cues, float] = Field({}, description="1 for any that is not listed.")
    margin: float = Field(
        0, ge=0, le=1, description="From format 1: an effect up to this cannot reverse the words."
    )

    def applied(self, words: np.ndarray, effects: np.ndarray, cues: list[Any]) -> np.ndarray:
        effects = effects * [self.shares.get(found, 1) for found in cues]
        faint = effects.clip(-self.margin, self.margin)
        return words + np.tanh(np.abs(words)) * faint + (effects - faint)


class VideoArchitecture(Strict):
    encoders: EncodersSpec | None = None
    network: AbGruSpec


class VideoSpec(Strict):
    format: Literal[2] = 2
    kind: Literal["abgru"] = "abgru"
    architecture: VideoArchitecture
    features: dict[Modality, int] = Field(description="The input size of each modality.")
    shared_text: str | None = Field(None, description="The digest of a post model's backbone.")
    trust: Trust = Trust()
    ordinal: Ordinal = Ordinal()

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or fields.get("format") != 1:
            return fields
        fields = dict(fields, format=2)
        shares = dict.fromkeys(get_args(Cues), fields.pop("nonverbal_weight", 1))
        margin = fields.pop("nonverbal_margin", 0)
        return fields | {"trust": {"shares": shares, "margin": margin}}
