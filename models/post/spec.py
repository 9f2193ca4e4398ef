"""What a post model is made of: the content of its `model.json`. Imports no torch."""

from collections.abc import Collection
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from moodstream.feeds.tags import TAG_HEADS
from moodstream.models.post.rows import Inputs
from moodstream.models.spec import ImageSpec, Strict, TextSpec

TARGET_LABELS = ["negative", "neutral", "positive"]
HEADS = ("sentiment", "targets", *TAG_HEADS)
# Sentiment has a calibration for each kind of input, and every other head has one.
CALIBRATED = (*get_args(Inputs), *HEADS[1:])


def _one_of(known: Collection[str]) -> AfterValidator:
    def checked(name: str) -> str:
        if name not in known:
            raise ValueError(f"{name!r} is not one of {', '.join(known)}")
        return name

    return AfterValidator(checked)


TagName = Annotated[str, _one_of(TAG_HEADS)]
Calibrated = Annotated[str, _one_of(CALIBRATED)]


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


class TagSpec(Strict):
    """A head that answers questions of yes or no about the words, each by itself."""

    classes: list[str] = Field(min_length=1, description="With one, its field is a bare number.")


class Scenes(Strict):
    """Descriptions of what a picture may show, by the feeling that it gives."""

    negative: list[str] = Field(min_length=1)
    neutral: list[str] = Field(min_length=1)
    positive: list[str] = Field(min_length=1)


class GateSpec(Strict):
    scenes: Scenes | None = Field(None, description="Training fills them in, from `scenes`.")
    reach: float = Field(7, gt=0, description="How far the fusion may correct them, in log odds.")

    @property
    def counts(self) -> list[int]:
        return [len(found) for _, found in self.scenes or ()]


class Architecture(Strict):
    text: TextSpec | None = None
    image: ImageSpec | None = None
    fusion: FusionSpec = FusionSpec()
    tags: dict[TagName, TagSpec] = {}
    targets: bool = Field(False, description="A head for the feeling towards each name.")
    from_post: bool = Field(False, description="A name's verdict starts from the post's.")
    gate: GateSpec | None = Field(None, description="With it words lead, and a picture may add.")
    shortcut: bool = Field(False, description="Or: add the words' and the picture's own logits.")

    @model_validator(mode="after")
    def _has_a_backbone(self) -> Self:
        if not (self.text or self.image):
            raise ValueError("a model needs a `text` backbone, an `image` backbone or both")
        if (self.tags or self.targets) and not self.text:
            raise ValueError("`tags` and `targets` need a `text` backbone")
        if self.gate and self.shortcut:
            raise ValueError("choose `gate` or `shortcut`")
        apart = self.image and self.image.summary and self.fusion.text_alone
        if (self.gate or self.shortcut) and not apart:
            raise ValueError("`gate` and `shortcut` need `image.summary` and `fusion.text_alone`")
        return self


class Calibration(Strict):
    """logits / temperature + bias goes into the softmax, or for tags into the sigmoid."""

    temperature: float = Field(gt=0)
    bias: list[float]


class PostSpec(Strict):
    format: Literal[1, 2] = 2
    kind: Literal["mlfc"] = "mlfc"
    labels: list[str] = Field(min_length=2)
    architecture: Architecture
    calibration: dict[Calibrated, Calibration] = {}

    @model_validator(mode="after")
    def _parts_have_their_classes(self) -> Self:
        if self.architecture.gate and self.labels != TARGET_LABELS:
            raise ValueError(f"`gate` needs the labels {TARGET_LABELS}")
        if self.architecture.from_post and self.labels != TARGET_LABELS:
            raise ValueError(f"`from_post` needs the labels {TARGET_LABELS}")
        return self
