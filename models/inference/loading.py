"""A model folder as stages in PyTorch."""

from pathlib import Path

import torch

from models.folder import read_spec
from models.inference.stages import Stages
from models.post_model import PostModel
from models.spec import ModelSpec
from models.tokens import TextReader
from models.weights import load_weights


def load_stages(folder: Path, dtype: torch.dtype) -> tuple[Stages, TextReader | None]:
    model = PostModel(read_spec(folder, ModelSpec), torch.device("cpu"), dtype)
    load_weights(folder, model.mlfc, model.text)
    encoder, reader = (model.text.encoder, model.text.reader) if model.text else (None, None)
    return Stages(encoder, model.image, model.mlfc, dtype), reader
