"""The config of an MLFC run."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from moodstream.models.post.spec import Architecture
from moodstream.models.spec import Strict
from moodstream.train.config import RunConfig

Metric = Literal["accuracy", "weighted_f1", "macro_f1", "macro_recall"]


class DataSet(Strict):
    train: Path | None = None
    dev: Path | None = None
    test: Path | None = None
    mvsa: Path | None = Field(None, description="MVSA as published, in place of the three files.")
    dev_share: float = Field(0.1, gt=0, lt=1, description="Held out of `train` if no `dev`.")
    balance: float = Field(1, ge=0, le=1, description="0 keeps the class mix; 1 removes it.")
    per_class: int | None = Field(None, gt=0, description="Most posts of a class in an epoch.")
    weight: float = Field(1, gt=0, description="Its share in early stopping and calibration.")
    metric: Metric = "macro_f1"
    derive: Literal["images_only", "with_emoji", "with_pictures"] | None = None
    pictures: str | None = Field(None, description="The data set that lends its pictures.")
    neutral_share: float = Field(
        1, ge=0, le=1, description="Of those in training; dev has no others."
    )
    columns: dict[str, str] = Field({}, description="The header of a field, such as text: Tweet.")
    limit: int | None = Field(None, gt=0, description="Most posts used from each split.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.train is None) == (self.mvsa is None):
            raise ValueError("give either `train` or `mvsa`")
        if (self.derive == "with_pictures") != (self.pictures is not None):
            raise ValueError("`pictures` goes with `derive: with_pictures`")
        return self


class Losses(Strict):
    cross_entropy: float = Field(1, gt=0)
    supcon: float = Field(0, ge=0, description="Over posts and their views: SCSupCon.")
    lbcl: float = Field(0, ge=0, description="Pulls together the posts of one label.")
    dbcl: float = Field(0, ge=0, description="Pulls a post towards its own view.")
    temperature: float = Field(0.07, gt=0)


class Translator(Strict):
    model: str
    prefix: str = ""


class BackTranslation(Strict):
    there: Translator
    back: Translator


class Augmentation(Strict):
    image_views: int = Field(1, ge=0, description="RandAugment draws cached for each image.")
    operations: int = Field(2, ge=1)
    magnitude: int = Field(14, ge=0, le=30)
    back_translation: BackTranslation | None = None


class PostConfig(RunConfig):
    kind: Literal["mlfc"] = "mlfc"
    data: dict[str, DataSet] = Field(min_length=1)
    labels: list[str] | None = Field(None, min_length=2)
    model: Architecture | None = None
    losses: Losses = Losses()
    augment: Augmentation | None = None
    calibrate: bool = True

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.model is None and self.init is None:
            raise ValueError("give `model`, or `init` to start from a trained one")
        if self.losses.dbcl and self.augment is None:
            raise ValueError("`losses.dbcl` compares a post with its view, so it needs `augment`")
        if self.labels and len({label.casefold() for label in self.labels}) < len(self.labels):
            raise ValueError("`labels` names a class twice")
        for name, data in self.data.items():
            if data.pictures is not None and data.pictures not in self.data:
                raise ValueError(f"`data.{name}.pictures` names no data set")
        return self
