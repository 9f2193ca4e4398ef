"""The config of an MLFC run."""

from pathlib import Path
from typing import Any, Literal, Self, cast

from pydantic import Field, create_model, model_validator

from moodstream.feeds.tags import TAG_HEADS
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
    "among_facts",
    "identity_twins",
    "identity_frames",
    "rated",
    "respelled",
]


class DataSet(Strict):
    train: Path | list[Path] | None = Field(None, description="Posts, or `.labels` for others'.")
    dev: Path | list[Path] | None = None
    test: Path | None = None
    mvsa: Path | None = Field(None, description="MVSA as published, in place of the three files.")
    mmsa: Path | None = Field(None, description="The transcripts of MMSA's label.csv, likewise.")
    sources: list[str] = Field([], description="Other data sets to `derive` from, likewise.")
    unlabelled: bool = Field(False, description="Only `teacher` labels these, and there is no dev.")
    without: Path | None = Field(None, description="Patterns, one a line, that no text may hold.")
    dev_share: float = Field(0.1, gt=0, lt=1, description="Held out of `train` if no `dev`.")
    balance: float = Field(1, ge=0, le=1, description="0 keeps the class mix; 1 removes it.")
    per_class: int | None = Field(None, gt=0, description="Most posts of a class in an epoch.")
    per_epoch: int | None = Field(None, gt=0, description="Posts in an epoch, repeated if need be.")
    calibrates: bool = Field(True, description="Its dev split fits the probabilities.")
    weight: float = Field(1, gt=0, description="Its share in early stopping and calibration.")
    metric: Metric = "macro_f1"
    derive: Derivation | None = None
    renamed_share: float = Field(0, ge=0, le=1, description="Of those in training: other names.")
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


_TagLosses: Any = create_model(
    "TagLosses",
    __base__=Strict,
    **cast(Any, {name: (float, Field(tag.loss, ge=0)) for name, tag in TAG_HEADS.items()}),
)


class Losses(_TagLosses):
    """Also a weight for each head of tags, by its name. Its loss is summed over its classes."""

    cross_entropy: float = Field(1, gt=0)
    supcon: float = Field(0, ge=0, description="Over posts and their views: SCSupCon.")
    lbcl: float = Field(0, ge=0, description="Pulls together the posts of one label.")
    dbcl: float = Field(0, ge=0, description="Pulls a post towards its own view.")
    targets: float = Field(1, ge=0)
    unnamed: float = Field(0.3, ge=0, description="For the verdict that a window passes on.")
    intensity: float = Field(0, ge=0, description="For the strength in `mmsa` transcripts.")
    twins: float = Field(2, ge=0, description="Holds a post and its twin to one verdict.")
    keep: float = Field(0.3, ge=0, description="Holds the heads that no label covers to `init`'s.")
    distil: float = Field(1, ge=0, description="Holds every head to `teacher`'s answers.")
    states: float = Field(3, ge=0, description="Likewise its last states, if they are as wide.")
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
    teacher: str | None = Field(
        None, description="A model with the same vocabulary, to learn from."
    )
    losses: Losses = Losses()
    augment: Augmentation | None = None
    calibrate: bool = True
    scenes: Path = Field(WRITTEN / "scenes.yaml", description="For a new `model.gate`.")
    pictures_only: bool = Field(False, description="What reads words alone stays as it is.")
    image_text: bool = Field(True, description="Add the words in a post's pictures to its text.")

    @property
    def start_competes(self) -> bool:
        """Not with a gate that has yet to learn: MVSA rewards one that lets every photo count."""
        return super().start_competes and not (self.model and self.model.gate)

    @property
    def labelled(self) -> dict[str, DataSet]:
        return {name: data for name, data in self.data.items() if not data.unlabelled}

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
        if all(data.unlabelled for data in self.data.values()):
            raise ValueError("some data set must have labels, to choose the best epoch by")
        for name, data in self.data.items():
            if data.unlabelled and self.teacher is None:
                raise ValueError(f"`data.{name}.unlabelled` needs a `teacher`")
            if data.pictures is not None and data.pictures not in self.data:
                raise ValueError(f"`data.{name}.pictures` names no data set")
            if any(source not in self.data or self.data[source].sources for source in data.sources):
                raise ValueError(
                    f"`data.{name}.sources` must name data sets that are read from files"
                )
        return self
