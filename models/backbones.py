"""Pretrained encoders from the Hugging Face hub, behind one interface for each modality."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoImageProcessor, AutoModel
from transformers.utils import cached_file

from models.batching import Map
from models.folder import ModelError
from models.mlfc import Tokens
from models.spec import BackboneSpec, ImageSpec, TextSpec
from models.text import prepare_text
from models.windows import split_windows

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


def load_tokenizer(spec: BackboneSpec) -> Tokenizer:
    # Not AutoTokenizer, which parses a large vocabulary three times over.
    return Tokenizer.from_file(cached_file(spec.name, "tokenizer.json", revision=spec.revision))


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
        self._tokenizer = load_tokenizer(spec)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        # A post that spells "</s>" or "[SEP]" is text, not a control token.
        self._tokenizer.encode_special_tokens = True
        self._opening, *self._closing = self._tokenizer.encode("").ids
        self._padding: int = config.pad_token_id or 0

    def windows(self, texts: Sequence[str]) -> list[list[list[int]]]:
        """For each text, the token ids of its windows. An empty text has one empty window."""
        prepared = [prepare_text(text) for text in texts]
        room = self.spec.window - 1 - len(self._closing)
        encodings = self._tokenizer.encode_batch(prepared, add_special_tokens=False)
        return [
            [self.framed(ids) for ids in split_windows(text, encoding, room)]
            for text, encoding in zip(prepared, encodings, strict=True)
        ]

    def word_tokens(self, words: Sequence[str]) -> list[list[int]]:
        # The space makes byte-level vocabularies choose the form that starts a word.
        encode = self._tokenizer.encode
        return [encode(f" {word}", add_special_tokens=False).ids for word in words]

    def framed(self, ids: Sequence[int]) -> list[int]:
        return [self._opening, *ids, *self._closing]

    def cast_products(self, dtype: torch.dtype) -> None:
        """For serving: cast once, not on every batch. Norms and residual sums stay in fp32."""
        for module in self.modules():
            if isinstance(module, nn.Linear):
                module.to(dtype)

    def forward(self, rows: Sequence[Sequence[int]], length: int | None = None) -> Tokens:
        length = length or max(map(len, rows))
        device = self.encoder.device
        ids = torch.tensor([[*row, *[self._padding] * (length - len(row))] for row in rows])
        mask = torch.arange(length) < torch.tensor([len(row) for row in rows])[:, None]
        ids, mask = ids.to(device), mask.to(device)
        return Tokens(self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state, mask)


class ImageBackbone(nn.Module):
    """A convolutional network, a vision Transformer, or the vision tower of a two-tower model."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, spec: ImageSpec, dtype: torch.dtype) -> None:
        super().__init__()
        config = load_config(spec)
        config = getattr(config, "vision_config", config)
        self.spec = spec
        self.features: int = getattr(config, "hidden_size", None) or config.hidden_sizes[-1]
        self.encoder = AutoModel.from_pretrained(
            spec.name, revision=spec.revision, config=config, dtype=dtype
        )
        processor = AutoImageProcessor.from_pretrained(spec.name, revision=spec.revision)
        self.register_buffer("mean", 255 * torch.tensor(processor.image_mean), persistent=False)
        self.register_buffer("deviation", 255 * torch.tensor(processor.image_std), persistent=False)
        self.requires_grad_(False).eval()

    def read(self, images: Sequence[Image.Image], map_batches: Map = map) -> Tensor:
        """images: from `decode_image`. Returns [images, spec.tokens, features] in fp16."""
        size = CUDA_IMAGE_BATCH if self.mean.is_cuda else 1
        batches = (images[start : start + size] for start in range(0, len(images), size))
        return torch.cat(list(map_batches(self, batches))).half()

    def forward(self, images: Sequence[Image.Image]) -> Tensor:
        pixels = torch.from_numpy(np.array(images)).to(self.mean.device)
        pixels = ((pixels - self.mean) / self.deviation).permute(0, 3, 1, 2)
        output = self.encoder(pixel_values=pixels.to(self.encoder.dtype))
        tokens = [output.pooler_output.float().flatten(1)[:, None]] if self.spec.summary else []
        if self.spec.grid:
            feature_map = _as_feature_map(output.last_hidden_state.float())
            tokens.append(functional.adaptive_avg_pool2d(feature_map, self.spec.grid).flatten(2).mT)
        return torch.cat(tokens, dim=1)


def _as_feature_map(states: Tensor) -> Tensor:
    if states.dim() == 4:
        return states
    side = math.isqrt(states.shape[1])
    patches = states[:, -side * side :]  # class and register tokens come first
    return patches.mT.unflatten(2, (side, side))
