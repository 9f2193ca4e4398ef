"""What an interrupted run needs in order to go on."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from moodstream.feeds.files.replacing import replacing
from moodstream.train.config import TrainingError

CHECKPOINT_FILE = "checkpoint.pt"


@dataclass
class Checkpoint:
    run: str  # a digest of all that must not change between the two halves of a run
    stage: int = 0
    epoch: int = 0  # within the stage
    batch: int = 0  # within the epoch
    loss_sum: float = 0
    epochs_without_gain: int = 0
    best_score: float = float("-inf")
    best_parameters: dict[str, Tensor] = field(default_factory=dict)
    parameters: dict[str, Tensor] = field(default_factory=dict)
    optimizer: dict[str, Any] = field(default_factory=dict)
    scaler: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / CHECKPOINT_FILE) as file:
            torch.save(vars(self), file)


def open_checkpoint(folder: Path, run: str) -> Checkpoint:
    """The checkpoint in `folder`, else that of a run about to start."""
    if not (path := folder / CHECKPOINT_FILE).is_file():
        return Checkpoint(run)
    checkpoint = Checkpoint(**torch.load(path, map_location="cpu", weights_only=True))
    if checkpoint.run != run:
        raise TrainingError(
            f"{folder} holds an interrupted run with another config, other data or another number "
            f"of processes. Repeat that run's command, choose another output=, or delete {path}"
        )
    return checkpoint
