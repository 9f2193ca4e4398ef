"""What the config of every run has."""

from pathlib import Path
from typing import Any, Literal

from platformdirs import user_cache_path
from pydantic import Field, field_validator

from moodstream.models.spec import Precision, Strict
from moodstream.train.configs import LABELS, WRITTEN

FAULTS_SHOWN = 20


class TrainingError(Exception):
    """The config or the data has a fault that the user can mend."""


def raise_faults(faults: list[str]) -> None:
    if faults := list(dict.fromkeys(faults)):
        more = [f"... and {len(faults) - FAULTS_SHOWN} more"] * (len(faults) > FAULTS_SHOWN)
        raise TrainingError("\n".join(["the data has faults:", *faults[:FAULTS_SHOWN], *more]))


class Stage(Strict):
    epochs: int = Field(ge=0)
    lr: float = Field(gt=0, description="For the model's own layers.")
    text_lr: float = Field(0, ge=0, description="For the text backbone; 0 keeps it frozen.")
    frozen_layers: int = Field(0, ge=0, description="Lowest text layers that stay as they are.")
    text_dropout: float = Field(0.1, ge=0, lt=1)
    warmup: float = Field(0.06, ge=0, lt=1, description="Share of the steps.")
    decay: bool = Field(True, description="After the warm-up, fall linearly to 0.")


class RunConfig(Strict):
    output: Path
    data_dir: Path = Field(Path("../shared/data"), description="Where the public data sets are.")
    written_dir: Path = Field(WRITTEN, description="Where the project's own posts are.")
    labels_dir: Path = Field(LABELS, description="Where its labels for public posts are.")
    init: str | None = Field(None, description="Start from this model in place of `model`.")
    stages: dict[str, Stage] = Field(min_length=1)
    batch_size: int = Field(32, gt=0, description="For each process.")
    weight_decay: float = Field(0.01, ge=0)
    patience: int = Field(5, gt=0, description="Epochs without a dev gain that end a stage.")
    change_bits: Literal[4, 8] = Field(8, description="For storing what tuning changed.")
    rank: int | None = Field(None, gt=0, description="Tune the text backbone by LoRA of this rank.")
    within_rank: bool = Field(
        False, description="Earlier changes must fit `rank` too, so the folder does not grow."
    )
    score_test: bool = False
    seed: int = Field(0, ge=0)
    device: str = "auto"
    precision: Precision = "auto"
    cache: Path = user_cache_path("moodstream") / "features.sqlite"
    checkpoint_seconds: float = Field(120, ge=0)

    @property
    def start_competes(self) -> bool:
        """With the epochs, so that fine-tuning never ends below it on dev."""
        return self.init is not None

    @field_validator("stages")
    @classmethod
    def _some_stage_trains(cls, stages: dict[str, Stage]) -> dict[str, Stage]:
        if not any(stage.epochs for stage in stages.values()):
            raise ValueError("every stage has 0 epochs")
        return stages

    @field_validator("data", mode="before", check_fields=False)
    @classmethod
    def _null_drops_a_data_set(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data
