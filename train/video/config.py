"""The config of an AB-GRU run."""

from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from moodstream.models.spec import Strict
from moodstream.models.video.spec import VideoArchitecture
from moodstream.train.config import RunConfig

# Their labels are of the voice or the picture alone, which other sets borrow.
Lender = Literal["voices", "faces", "pictures", "neutral_clips"]


class VideoData(Strict):
    kind: Literal["features", "clips", "transcripts", "posts", Lender]
    path: Path
    values: dict[str, float] = Field({}, description="The value of each emotion or class.")
    dev: list[str] = Field([], description="The actors, or neutral clips, held out for dev.")
    test: list[str] = Field([], description="Likewise for test.")
    per_epoch: int | None = Field(None, ge=0, description="Examples in an epoch; default all.")
    limit: int | None = Field(None, gt=0, description="Most examples used from each split.")
    balance: bool = Field(False, description="Draw negative, zero and positive values equally.")
    weight: float = Field(1, ge=0, description="Its share in early stopping.")
    calibrates: bool = Field(True, description="Its dev split fits the probabilities.")
    audio_from: list[str] = Field([], description="Data sets that lend it their voices.")
    vision_from: list[str] = Field([], description="Data sets that lend it their pictures.")
    borrow: float = Field(0.5, ge=0, le=1, description="Chance to borrow each modality.")
    influence: float = Field(0.5, description="The share of a lender's value that moves words.")

    @property
    def lends(self) -> bool:
        return self.kind in get_args(Lender)


class VideoConfig(RunConfig):
    kind: Literal["abgru"]
    data: dict[str, VideoData] = Field(min_length=1)
    model: VideoArchitecture | None = None
    text_from: str | None = Field(None, description="A model whose tuned text backbone to take.")
    scenes_from: str | None = Field(None, description="One whose gate to take, if not that one.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.model is None) == (self.init is None):
            raise ValueError("give either `model`, or `init` to start from a trained one")
        for name, data in self.data.items():
            if unknown := {*data.audio_from, *data.vision_from} - self.data.keys():
                raise ValueError(f"`data.{name}` borrows from no data set: {sorted(unknown)}")
        return self
