"""A model folder as stages in PyTorch."""

from pathlib import Path

import torch

from moodstream.models.post.model import PostModel
from moodstream.models.post.network import Stages
from moodstream.models.spec import PostSpec
from moodstream.models.store.folder import read_spec
from moodstream.models.store.weights import load_weights
from moodstream.models.text.tokens import TextReader


def load_stages(folder: Path, dtype: torch.dtype) -> tuple[Stages, TextReader | None]:
    model = PostModel(read_spec(folder, PostSpec), torch.device("cpu"), dtype)
    load_weights(folder, model.mlfc, model.text)
    encoder, reader = (model.text.encoder, model.text.reader) if model.text else (None, None)
    return Stages(encoder, model.image, model.mlfc, dtype), reader
