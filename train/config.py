"""The typed training config, and loading it from YAML with overrides."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from platformdirs import user_cache_path
from pydantic import Field, ValidationError, model_validator

from models.spec import Architecture, Precision, Strict

CONFIGS = Path(__file__).parent / "configs"
Metric = Literal["accuracy", "weighted_f1", "macro_f1", "macro_recall"]


class TrainingError(Exception):
    """The config or the data has a fault that the user can mend."""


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
    derive: Literal["images_only", "with_emoji", "with_neutral_pictures"] | None = None
    pictures: str | None = Field(None, description="The data set that lends its neutral pictures.")
    limit: int | None = Field(None, gt=0, description="Most posts used from each split.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.train is None) == (self.mvsa is None):
            raise ValueError("give either `train` or `mvsa`")
        if (self.derive == "with_neutral_pictures") != (self.pictures is not None):
            raise ValueError("`pictures` goes with `derive: with_neutral_pictures`")
        return self


class Stage(Strict):
    epochs: int = Field(ge=0)
    lr: float = Field(gt=0, description="For MLFC's own layers.")
    text_lr: float = Field(0, ge=0, description="For the text backbone; 0 keeps it frozen.")
    text_dropout: float = Field(0.1, ge=0, lt=1)
    warmup: float = Field(0.06, ge=0, lt=1, description="Share of the steps.")
    decay: bool = Field(True, description="After the warm-up, fall linearly to 0.")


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


class Config(Strict):
    output: Path
    data_dir: Path = Field(Path("../shared/data"), description="Where the public data sets are.")
    data: dict[str, DataSet] = Field(min_length=1)
    labels: list[str] | None = Field(None, min_length=2)
    model: Architecture | None = None
    init: str | None = Field(None, description="Start from this model in place of `model`.")
    stages: dict[str, Stage] = Field(min_length=1)
    losses: Losses = Losses()
    augment: Augmentation | None = None
    batch_size: int = Field(32, gt=0, description="For each process.")
    weight_decay: float = Field(0.01, ge=0)
    patience: int = Field(5, gt=0, description="Epochs without a dev gain that end a stage.")
    calibrate: bool = True
    change_bits: Literal[4, 8] = Field(8, description="For storing what tuning changed.")
    score_test: bool = False
    seed: int = Field(0, ge=0)
    device: str = "auto"
    precision: Precision = "auto"
    cache: Path = user_cache_path("moodstream") / "features.sqlite"
    checkpoint_seconds: float = Field(120, ge=0)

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


def packaged_configs() -> list[str]:
    return sorted(str(p.relative_to(CONFIGS).with_suffix("")) for p in CONFIGS.rglob("*.yaml"))


def load_config(name: str, overrides: Sequence[str] = ()) -> Config:
    """`name` is a YAML file, a packaged config, or several joined by "+", the later winning."""
    parts = [name] if Path(name).is_file() else name.split("+")
    if malformed := [override for override in overrides if "=" not in override]:
        raise TrainingError(f"an override is key=value, not {malformed[0]!r}")
    try:
        merged = OmegaConf.merge(
            {
                "data_dir": str(Config.model_fields["data_dir"].default),
                "output": "runs/" + "+".join(Path(part).stem for part in parts),
            },
            *(_read_yaml(part, Path(), seen=()) for part in parts),
            OmegaConf.from_dotlist(list(overrides)),
        )
        if missing := OmegaConf.missing_keys(merged):
            raise TrainingError(
                f"this config needs {', '.join(f'{k}=...' for k in sorted(missing))}"
            )
        return Config.model_validate(OmegaConf.to_container(merged, resolve=True))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc'])) or 'config'}: {e['msg']}" for e in error.errors())
        raise TrainingError("\n".join(faults)) from None
    except (OmegaConfBaseException, yaml.YAMLError, UnicodeError) as error:
        raise TrainingError(f"the config {name} cannot be read: {error}") from None


def _read_yaml(name: str, folder: Path, seen: tuple[Path, ...]) -> DictConfig:
    path = next((p for p in (folder / name, CONFIGS / f"{name}.yaml") if p.is_file()), None)
    if path is None:
        raise TrainingError(f"no config {name!r}. Packaged: {', '.join(packaged_configs())}")
    if path.resolve() in seen:
        raise TrainingError(f"{path} extends itself")
    config = OmegaConf.load(path)
    if not isinstance(config, DictConfig):
        raise TrainingError(f"{path} must hold keys and values")
    if (parent := config.pop("extends", None)) is None:
        return config
    merged = OmegaConf.merge(_read_yaml(parent, path.parent, (*seen, path.resolve())), config)
    assert isinstance(merged, DictConfig)
    return merged
