"""MMSA's feature files, such as `aligned_50.pkl`, read without running code from them."""

import pickle
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch

from moodstream.models.video.abgru import Sequences
from moodstream.models.video.spec import Modality
from moodstream.train.config import TrainingError

# All that a pickle of NumPy arrays needs. Each only builds data.
_ALLOWED = {
    ("numpy", "ndarray"),
    ("numpy", "dtype"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
    ("numpy._core.numeric", "_frombuffer"),
    ("_codecs", "encode"),
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core.", "numpy._core.")  # NumPy 1's name for it
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it would run {module}.{name}; only arrays are read")
        return super().find_class(module, name)


def read_feature_file(path: Path) -> dict[str, list[tuple[float, Sequences]]]:
    try:
        with path.open("rb") as file:
            splits = _ArraysOnly(file).load()
        return {
            name: _examples(splits[name]) for name in ("train", "valid", "test") if name in splits
        }
    except KeyError as error:
        raise TrainingError(f"{path} is not an MMSA feature file: a split lacks {error}") from None
    except (pickle.UnpicklingError, EOFError, TypeError, ValueError, IndexError) as error:
        raise TrainingError(f"{path} is not an MMSA feature file: {error}") from None


def _examples(split: dict[str, Any]) -> list[tuple[float, Sequences]]:
    values = np.asarray(split["regression_labels"], float).ravel().tolist()
    examples: list[dict[Modality, torch.Tensor]] = [{} for _ in values]
    for modality in (name for name in get_args(Modality) if name in split):
        # COVAREP marks silence with -inf.
        features = np.nan_to_num(np.asarray(split[modality], np.float32), nan=0, posinf=0, neginf=0)
        real = np.asarray(features.any(2))
        if modality == "text" and "text_bert" in split:
            real = np.asarray(split["text_bert"])[:, 1] > 0  # BERT's padding is not zero
        for sequences, steps, mask in zip(examples, features, real, strict=True):
            # Padding comes before the steps in some files, and after them in others.
            if len(used := mask.nonzero()[0]):
                sequences[modality] = torch.from_numpy(steps[used[0] : used[-1] + 1])
    return list(zip(values, examples, strict=True))
