"""The gate's scenes: read from a file, and embedded by the image backbone's own text tower."""

from pathlib import Path

import torch
import yaml
from pydantic import ValidationError
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel

from moodstream.models.backbones.pretrained import load_config, load_tokenizer, pretrained
from moodstream.models.post.spec import Architecture, Scenes
from moodstream.train.config import TrainingError

SCENES_AT_ONCE = 16


def read_scenes(file: Path) -> Scenes:
    try:
        return Scenes.model_validate(yaml.safe_load(file.read_bytes()))
    except (OSError, yaml.YAMLError, ValidationError) as error:
        raise TrainingError(f"`scenes`: {file}: {error}") from None


@torch.no_grad()
def embed_scenes(parts: Architecture) -> Tensor:
    """[scenes, features], each of unit length."""
    assert parts.image and parts.gate and parts.gate.scenes
    config = load_config(parts.image)
    if config.model_type != "siglip":
        raise TrainingError(f"a gate needs SigLIP, which {parts.image.name} is not")
    tower, tokenizer = pretrained(AutoModel, parts.image).text_model, load_tokenizer(parts.image)
    # As SigLIP was trained: in lower case, and padded to its full length.
    length = config.text_config.max_position_embeddings
    tokenizer.enable_padding(length=length, pad_id=(tokenizer.padding or {}).get("pad_id", 0))
    tokenizer.enable_truncation(length)
    scenes = (scene for _, found in parts.gate.scenes for scene in found)
    texts = [f"this is a photo of {scene.lower()}." for scene in scenes]
    ids = torch.tensor([encoding.ids for encoding in tokenizer.encode_batch(texts)])
    vectors = [tower(input_ids=batch).pooler_output for batch in ids.split(SCENES_AT_ONCE)]
    return functional.normalize(torch.cat(vectors), dim=1)
