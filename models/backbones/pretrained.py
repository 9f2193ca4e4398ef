"""Pretrained encoders from the Hugging Face hub, behind one interface for each modality."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import Linear, ModuleList, Parameter
from transformers import AutoConfig, AutoImageProcessor, AutoModel
from transformers.utils import cached_file

from moodstream.models.backbones.encoders import ImageEncoder, TextEncoder
from moodstream.models.spec import BackboneSpec, ImageSpec, TextSpec
from moodstream.models.store.errors import ModelError
from moodstream.models.store.hub import from_hub
from moodstream.models.text.tokens import TextReader
from moodstream.models.text.windows import Window, padded

# Loading one tower of a model makes transformers list every weight of the other.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


CUDA_IMAGE_BATCH = 128


def pretrained(kind: Any, spec: BackboneSpec, **options: Any) -> Any:
    """`kind.from_pretrained`, from the cache where it can be."""
    return from_hub(spec, partial(kind.from_pretrained, **options))


def load_config(spec: BackboneSpec) -> Any:
    config = pretrained(AutoConfig, spec)
    # Weights are stored as changes to the backbone, so they fit only this commit of it.
    spec.revision = spec.revision or config._commit_hash
    return config


def load_tokenizer(spec: BackboneSpec) -> Tokenizer:
    # Not AutoTokenizer, which parses a large vocabulary three times over.
    return from_hub(
        spec, lambda name, **how: Tokenizer.from_file(cached_file(name, "tokenizer.json", **how))
    )


class TextBackbone(TextEncoder):
    def __init__(self, spec: TextSpec) -> None:
        config = load_config(spec)
        super().__init__(pretrained(AutoModel, spec, config=config, dtype=torch.float32))
        if spec.layers:
            _keep_layers(self.encoder, spec)
        if spec.feed_forward:
            _keep_neurons(self.encoder, spec.feed_forward)
        self.spec = spec
        self.features: int = config.hidden_size
        if not torch.cuda.is_available():
            # On short texts the CPU's fused attention is the slower one, most of all backwards.
            self.encoder.set_attn_implementation("eager")
        self.reader = TextReader(load_tokenizer(spec), spec)

    def read(self, windows: Sequence[Window], length: int) -> Tensor:
        """Returns [windows, length, features]."""
        arrays = padded(windows, length)
        return self(*(torch.from_numpy(array).to(self.encoder.device) for array in arrays))


def _keep_layers(encoder: Any, spec: TextSpec) -> None:
    count = encoder.config.num_hidden_layers
    if not spec.layers or spec.layers != sorted({*spec.layers} & {*range(count)}):
        raise ModelError(f"`layers` must rise, and {spec.name} has layers 0 to {count - 1}")
    name, stack = next(
        (name, found) for name, found in encoder.named_modules() if isinstance(found, ModuleList)
    )
    encoder.set_submodule(name, ModuleList(stack[at] for at in spec.layers))
    encoder.config.num_hidden_layers = len(spec.layers)


def feed_forward_layers(encoder: Any) -> list[tuple[Linear, Linear]]:
    """Each layer's product into its neurons, and the one out of them."""
    return [
        (layer.intermediate.dense, layer.output.dense)
        for layer in encoder.modules()
        if hasattr(layer, "intermediate")
    ]


def _keep_neurons(encoder: Any, count: int) -> None:
    """The first ones. Training chooses better ones, and stores them as changes to these."""
    if not (pairs := feed_forward_layers(encoder)) or count > pairs[0][0].out_features:
        raise ModelError(f"`feed_forward` needs layers like BERT's, of {count} neurons or more")
    for up, down in pairs:
        kept = up.weight[:count], up.bias[:count], down.weight[:, :count]
        up.weight, up.bias, down.weight = (Parameter(part.detach().clone()) for part in kept)
        up.out_features = down.in_features = encoder.config.intermediate_size = count


class ImageBackbone(ImageEncoder):
    """A convolutional network, a vision Transformer, or the vision tower of a two-tower model."""

    def __init__(self, spec: ImageSpec, dtype: torch.dtype) -> None:
        config = load_config(spec)
        config = getattr(config, "vision_config", config)
        encoder = pretrained(AutoModel, spec, config=config, dtype=dtype)
        pixels = pretrained(AutoImageProcessor, spec)
        super().__init__(encoder, pixels.image_mean, pixels.image_std, spec.grid, spec.summary)
        self.spec = spec
        self.features: int = getattr(config, "hidden_size", None) or config.hidden_sizes[-1]

    def read(self, images: Sequence[Image.Image | np.ndarray]) -> Tensor:
        """images: from `decode_image`. Returns [images, spec.tokens, features] in fp16."""
        size = CUDA_IMAGE_BATCH if self.mean.is_cuda else 1
        batches = (np.array(images[start : start + size]) for start in range(0, len(images), size))
        return torch.cat([self(torch.from_numpy(b).to(self.mean.device)) for b in batches]).half()
