"""What the specs of both models share. Imports no torch."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

DECIMALS = 4  # of the numbers in a result
Preparation = Literal[1, 2, 3]
Precision = Literal["auto", "fp32", "bf16", "fp16"]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class BackboneSpec(Strict):
    name: str = Field(description="A hub name or a folder.")
    revision: str | None = Field(None, description="The hub commit. Training fills it in.")


class TextSpec(BackboneSpec):
    window: int = Field(64, ge=8, description="Most tokens read at once.")
    layers: list[NonNegativeInt] | None = Field(
        None, min_length=1, description="Only these of the backbone's layers, as for a student."
    )
    feed_forward: int | None = Field(
        None, gt=0, description="Only so many neurons in each feed-forward layer, likewise."
    )
    preparation: Preparation = Field(
        1,
        description="2 keeps a mark for each handle and site, and reads some emoji in context. "
        "3 also reads markup, rows of stars and stretched words.",
    )


class ImageSpec(BackboneSpec):
    size: int = Field(224, ge=16, description="Side of the square that images are scaled to.")
    grid: int = Field(7, ge=0, description="The feature map is averaged to grid x grid regions.")
    summary: bool = Field(False, description="Add the backbone's pooled output as a token.")

    @model_validator(mode="before")
    @classmethod
    def _without_merges(cls, given: object) -> object:
        """Stored folders may ask for token merging. The full pass serves them."""
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if key != "merges"}
        return given

    @property
    def tokens(self) -> int:
        return self.grid**2 + self.summary

    @model_validator(mode="after")
    def _has_a_token(self) -> Self:
        if not self.tokens:
            raise ValueError("`grid` is 0 and `summary` is off, so an image gives no tokens")
        return self
