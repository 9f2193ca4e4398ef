"""Loading a config from YAML, with overrides."""

from collections.abc import Sequence
from pathlib import Path

import yaml
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError

from moodstream.train.config import RunConfig, TrainingError
from moodstream.train.configs import CONFIGS, LABELS, WRITTEN, packaged_configs
from moodstream.train.post.config import PostConfig
from moodstream.train.video.config import VideoConfig


def load_config(name: str, overrides: Sequence[str] = ()) -> PostConfig | VideoConfig:
    """`name` is a YAML file, a packaged config, or several joined by "+", the later winning."""
    parts = [name] if Path(name).is_file() else name.split("+")
    if malformed := [override for override in overrides if "=" not in override]:
        raise TrainingError(f"an override is key=value, not {malformed[0]!r}")
    try:
        merged = OmegaConf.merge(
            {
                "data_dir": str(RunConfig.model_fields["data_dir"].default),
                "written_dir": str(WRITTEN),
                "labels_dir": str(LABELS),
                "output": "runs/" + "+".join(Path(part).stem for part in parts),
            },
            *(_read_yaml(part, Path(), seen=()) for part in parts),
            OmegaConf.from_dotlist(list(overrides)),
        )
        if missing := OmegaConf.missing_keys(merged):
            raise TrainingError(
                f"this config needs {', '.join(f'{k}=...' for k in sorted(missing))}"
            )
        kind = VideoConfig if OmegaConf.select(merged, "kind") == "abgru" else PostConfig
        return kind.model_validate(OmegaConf.to_container(merged, resolve=True))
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
