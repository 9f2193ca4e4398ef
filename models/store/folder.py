"""The model folder: `model.json` and `weights.safetensors`. Imports no torch."""

import hashlib
import json
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import ValidationError

from moodstream.models.post.spec import PostSpec
from moodstream.models.store.errors import ModelError
from moodstream.models.video.spec import VideoSpec

Spec = TypeVar("Spec", PostSpec, VideoSpec)

SPEC_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
SHIPPED = Path(__file__).parents[1] / "shipped"
ROLES = {"post", "video"}

# Raise it with any change to text preparation, image decoding or windows that can move a result:
# cached results and cached training features are keyed by it.
PREPROCESSING_VERSION = 4


def built_in_names() -> list[str]:
    """`shipped` is each role's default. Any other folder beside those two goes by its own name."""
    return [
        "shipped",
        *sorted({file.parent.name for file in SHIPPED.glob(f"*/{SPEC_FILE}")} - ROLES),
    ]


def find_model(name: str, role: Literal["post", "video"]) -> Path:
    """The folder for a shipped model's name, a path or a hub name."""
    if name == "shipped":
        return SHIPPED / role
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    if name in built_in_names():
        return SHIPPED / name
    # Here, because the hub's client takes a third of a second to import.
    from huggingface_hub import snapshot_download

    from moodstream.models.store.hub import remove_damaged

    try:
        remove_damaged(name, small_files=True)
        return Path(snapshot_download(name, allow_patterns=[SPEC_FILE, WEIGHTS_FILE]))
    except (OSError, ValueError) as error:
        raise ModelError(
            f"the model {name!r} is not a folder or built in ({', '.join(built_in_names())}), "
            f"and the hub did not serve it ({type(error).__name__})"
        ) from None


def read_spec(folder: Path, kind: type[Spec]) -> Spec:
    for name in (SPEC_FILE, WEIGHTS_FILE):
        if not (folder / name).is_file():
            raise ModelError(f"{folder} is not a moodstream model: it has no {name}")
    try:
        fields = json.loads((folder / SPEC_FILE).read_bytes())
        wanted, newest = (kind.model_fields[name].default for name in ("kind", "format"))
        if isinstance(fields, dict) and fields.get("kind") != wanted:
            raise ModelError(f"{folder} holds a model of kind {fields.get('kind')}, not {wanted}")
        if isinstance(fields, dict) and fields.get("format") not in range(1, newest + 1):
            raise ModelError(
                f"{folder} has model format {fields.get('format')}; "
                f"this release reads up to format {newest}"
            )
        return kind.model_validate(fields)
    except (ValidationError, ValueError) as error:
        raise ModelError(f"{folder / SPEC_FILE} is damaged: {error}") from None


def digest(folder: Path) -> str:
    """Changes with the weights, the spec or the preprocessing."""
    with (folder / WEIGHTS_FILE).open("rb") as weights:
        hashed = hashlib.file_digest(weights, "sha256")
    spec = json.loads((folder / SPEC_FILE).read_bytes())
    hashed.update(json.dumps([PREPROCESSING_VERSION, spec]).encode())
    return hashed.hexdigest()
