"""Writing a model folder."""

from pathlib import Path

from torch import nn

from models.backbones import TextBackbone
from models.folder import SPEC_FILE, WEIGHTS_FILE
from models.spec import Strict
from models.weights import find_changes, save_weights


def save_model(
    folder: Path, spec: Strict, own: nn.Module, text: TextBackbone | None, change_bits: int
) -> None:
    changes = find_changes(text, TextBackbone(text.spec)) if text else {}
    save_weights(folder / WEIGHTS_FILE, own, changes, change_bits)
    (folder / SPEC_FILE).write_text(spec.model_dump_json(indent=2) + "\n")
