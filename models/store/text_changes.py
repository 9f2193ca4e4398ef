"""What tuning changed in a text backbone, and which folder holds it. Imports no torch."""

import hashlib
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from moodstream.models.store.errors import ModelError
from moodstream.models.store.folder import SHIPPED, WEIGHTS_FILE
from moodstream.models.video.spec import VideoSpec


def stored_changes(folder: Path) -> dict[str, np.ndarray]:
    try:
        stored = load_file(folder / WEIGHTS_FILE)
    except SafetensorError as error:
        raise ModelError(f"{folder / WEIGHTS_FILE} is damaged: {error}") from None
    return {name: value for name, value in sorted(stored.items()) if name.startswith("text.")}


def changes_digest(folder: Path) -> str:
    hashed = hashlib.sha256()
    for name, value in stored_changes(folder).items():
        hashed.update(name.encode() + value.tobytes())
    return hashed.hexdigest()


def changes_folder(folder: Path, spec: VideoSpec) -> Path:
    """A copy of 0.5's shipped video model has none of its own, and names them by their digest."""
    if spec.shared_text is None:
        return folder
    for other in (folder.parent / "post", SHIPPED / "text-0.5"):
        if (other / WEIGHTS_FILE).is_file() and changes_digest(other) == spec.shared_text:
            return other
    raise ModelError(
        f"{folder} reads words with the post model that was shipped with it: "
        f"put that one in {folder.parent / 'post'}"
    )
