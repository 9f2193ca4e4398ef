"""Writing a model folder."""

from collections.abc import Mapping
from pathlib import Path

from safetensors.torch import save
from torch import Tensor

from moodstream.feeds.files.replacing import replacing
from moodstream.models.backbones.pretrained import TextBackbone
from moodstream.models.spec import Strict
from moodstream.models.store.folder import SPEC_FILE, WEIGHTS_FILE
from moodstream.models.store.weights import (
    apply_changes,
    decode_weights,
    encode_weights,
    find_changes,
)


def round_as_stored(
    own: Mapping[str, Tensor], text: TextBackbone | None, change_bits: int
) -> dict[str, Tensor]:
    """Return the tensors to save, and make the model in memory the one that they will load as."""
    exact = find_changes(text, TextBackbone(text.spec)) if text else {}
    stored = encode_weights(own, exact, change_bits)
    rounded, changes = decode_weights(stored)
    for name, value in rounded.items():
        own[name].copy_(value)
    if text:
        apply_changes(text, {name: change - exact[name] for name, change in changes.items()})
    return stored


def save_model(folder: Path, spec: Strict, stored: dict[str, Tensor]) -> None:
    # The spec comes last, since it marks the folder as a model.
    contents = {
        WEIGHTS_FILE: save(stored),
        SPEC_FILE: f"{spec.model_dump_json(indent=2)}\n".encode(),
    }
    for name, content in contents.items():
        with replacing(folder / name) as file:
            file.write(content)
