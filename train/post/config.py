"""The config of an MLFC run."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from moodstream.models.post.spec import Architecture
from moodstream.models.spec import Strict
from moodstream.train.config import RunConfig
from moodstream.train.configs import WRITTEN

Metric = Literal["accuracy", "weighted_f1", "macro_f1", "macro_recall"]


Derivation = Literal[
    "images_only",
    "with_emoji",
    "with_pictures",
    "label_from_targets",
    "renamed",
    "joined",
    "identity_twins",
]


class DataSet(Strict):
    train: Path | list[Path] | None = None
    dev: Path | None = None
    test: Path | None = None
    mvsa: Path | None = Field(None, description="MVSA as published, in place of the three files.")
    mmsa: Path | None = Field(None, description="The transcripts of MMSA's label.csv, likewise.")
    sources: list[str] = Field([], description="Other data sets to `derive` from, likewise.")
    dev_share: float = Field(0.1, gt=0, lt=1, description="Held out of `train` if no `dev`.")
    balance: float = Field(1, ge=0, le=1, description="0 keeps the class mix; 1 removes it.")
    per_class: int | None = Field(None, gt=0, description="Most posts of a class in an epoch.")
    per_epoch: int | None = Field(None, gt=0, description="Posts in an epoch, repeated if need be.")
    calibrates: bool = Field(True, description="Its dev split fits the probabilities.")
    weight: float = Field(1, gt=0, description="Its share in early stopping and calibration.")
    metric: Metric = "macro_f1"
    derive: Derivation | None = None
    pictures: str | None = Field(None, description="The data set that lends its pictures.")
    neutral_share: float = Field(
        1, ge=0, le=1, description="Of those in training; dev has no others."
    )
    short_share: float = Field(
        0, ge=0, le=1, description="Of the texts, cut to a few words or none. For a gate only."
    )
    columns: dict[str, str] = Field({}, description="The header of a field, such as text: Tweet.")
    records: str | None = Field(None, description="Where the posts are in nested JSON.")
    encoding: str | None = Field(None, description="If not UTF-8 or marked UTF-16.")
    sheet: str | None = Field(None, description="If several of a workbook's sheets hold posts.")
    limit: int | None = Field(None, gt=0, description="Most posts used from each split.")
    dev_limit: int | None = Field(None, gt=0, description="Likewise, for dev alone.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if sum(map(bool, (self.train, self.mvsa, self.mmsa, self.sources))) != 1:
            raise ValueError("give either `train` or `mvsa`, `mmsa` or `sources`")
        if (self.derive == "with_pictures") != (self.pictures is not None):
            raise ValueError("`pictures` goes with `derive: with_pictures`")
        return self


class Losses(Strict):
    cross_entropy: float = Field(1, gt=0)
    supcon: float = Field(0, ge=0, description="Over posts and their views: SCSupCon.")
    lbcl: float = Field(0, ge=0, description="Pulls together the posts of one label.")
    dbcl: float = Field(0, ge=0, description="Pulls a post towards its own view.")
    targets: float = Field(1, ge=0)
    emotions: float = Field(0.6, ge=0, description="Summed over the six.")
    sarcasm: float = Field(0.7, ge=0)
    twins: float = Field(2, ge=0, description="Holds a post and its twin to one verdict.")
    keep: float = Field(0.3, ge=0, description="Holds the heads that no label covers to `init`'s.")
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
    scenes: Path = Field(WRITTEN / "scenes.yaml", description="For a new `model.gate`.")
    pictures_only: bool = Field(False, description="What reads words alone stays as it is.")
    image_text: bool = Field(True, description="Add the words in a post's pictures to its text.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.model is None and self.init is None:
            raise ValueError("give `model`, or `init` to start from a trained one")
        if self.losses.dbcl and self.augment is None:
            raise ValueError("`losses.dbcl` compares a post with its view, so it needs `augment`")
        if self.pictures_only and any(s.epochs and s.text_lr for s in self.stages.values()):
            raise ValueError("`pictures_only` leaves the text backbone alone, so drop `text_lr`")
        if self.labels and len({label.casefold() for label in self.labels}) < len(self.labels):
            raise ValueError("`labels` names a class twice")
        for name, data in self.data.items():
            if data.pictures is not None and data.pictures not in self.data:
                raise ValueError(f"`data.{name}.pictures` names no data set")
            if any(source not in self.data or self.data[source].sources for source in data.sources):
                raise ValueError(
                    f"`data.{name}.sources` must name data sets that are read from files"
                )
        return self
