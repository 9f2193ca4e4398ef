"""Pretrained encoders from the Hugging Face hub, behind one interface for each modality."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch import Tensor, nn
from transformers import AutoConfig, AutoImageProcessor, AutoModel
from transformers.utils import cached_file

from moodstream.models.backbones.vision import VisionEncoder
from moodstream.models.post.mlfc import Tokens
from moodstream.models.spec import BackboneSpec, ImageSpec, TextSpec
from moodstream.models.store.folder import ModelError
from moodstream.models.text.tokens import TextReader

# Loading one tower of a model makes transformers list every weight of the other.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


CUDA_IMAGE_BATCH = 128


def load_config(spec: BackboneSpec) -> Any:
    try:
        config = AutoConfig.from_pretrained(spec.name, revision=spec.revision)
    except (OSError, ValueError) as error:
        raise ModelError(f"the backbone {spec.name} cannot be loaded: {error}") from None
    # Weights are stored as changes to the backbone, so they fit only this commit of it.
    spec.revision = spec.revision or config._commit_hash
    return config


def tokenizer_file(spec: BackboneSpec) -> Path:
    return Path(cached_file(spec.name, "tokenizer.json", revision=spec.revision))


class TextBackbone(nn.Module):
    def __init__(self, spec: TextSpec) -> None:
        super().__init__()
        config = load_config(spec)
        self.spec = spec
        self.features: int = config.hidden_size
        self.encoder = AutoModel.from_pretrained(
            spec.name, revision=spec.revision, config=config, dtype=torch.float32
        )
        self.encoder.pooler = None
        if not torch.cuda.is_available():
            # On short texts the CPU's fused attention is the slower one, most of all backwards.
            self.encoder.set_attn_implementation("eager")
        self.reader = TextReader(tokenizer_file(spec), spec.window)
        self._padding: int = config.pad_token_id or 0

    def forward(self, rows: Sequence[Sequence[int]], length: int | None = None) -> Tokens:
        length = length or max(map(len, rows))
        device = self.encoder.device
        ids = torch.tensor([[*row, *[self._padding] * (length - len(row))] for row in rows])
        mask = torch.arange(length) < torch.tensor([len(row) for row in rows])[:, None]
        ids, mask = ids.to(device), mask.to(device)
        return Tokens(self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state, mask)


class ImageBackbone(VisionEncoder):
    """A convolutional network, a vision Transformer, or the vision tower of a two-tower model."""

    def __init__(self, spec: ImageSpec, dtype: torch.dtype) -> None:
        config = load_config(spec)
        config = getattr(config, "vision_config", config)
        encoder = AutoModel.from_pretrained(
            spec.name, revision=spec.revision, config=config, dtype=dtype
        )
        pixels = AutoImageProcessor.from_pretrained(spec.name, revision=spec.revision)
        super().__init__(encoder, pixels.image_mean, pixels.image_std, spec.grid, spec.summary)
        self.spec = spec
        self.features: int = getattr(config, "hidden_size", None) or config.hidden_sizes[-1]

    def read(self, images: Sequence[Image.Image]) -> Tensor:
        """images: from `decode_image`. Returns [images, spec.tokens, features] in fp16."""
        size = CUDA_IMAGE_BATCH if self.mean.is_cuda else 1
        batches = (np.array(images[start : start + size]) for start in range(0, len(images), size))
        return torch.cat([self(torch.from_numpy(b).to(self.mean.device)) for b in batches]).half()
