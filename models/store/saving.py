"""Writing a model folder."""

from pathlib import Path

from torch import nn

from moodstream.models.backbones.pretrained import TextBackbone
from moodstream.models.spec import Strict
from moodstream.models.store.folder import SPEC_FILE, WEIGHTS_FILE
from moodstream.models.store.weights import find_changes, save_weights


def save_model(
    folder: Path, spec: Strict, own: nn.Module, text: TextBackbone | None, change_bits: int
) -> None:
    changes = find_changes(text, TextBackbone(text.spec)) if text else {}
    save_weights(folder / WEIGHTS_FILE, own, changes, change_bits)
    (folder / SPEC_FILE).write_text(spec.model_dump_json(indent=2) + "\n")
