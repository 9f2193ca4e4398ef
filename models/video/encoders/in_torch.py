"""The encoders in PyTorch: for training, for a GPU, and to build from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from transformers import WhisperModel

from moodstream.models.backbones.pretrained import (
    ImageBackbone,
    TextBackbone,
    load_config,
    pretrained,
)
from moodstream.models.runtime.batching import batches_by_length, token_budget
from moodstream.models.runtime.device import autocast
from moodstream.models.store.weights import apply_changes, read_weights
from moodstream.models.text.windows import Window
from moodstream.models.video.encoders.base import Encoders
from moodstream.models.video.spec import EncodersSpec, Modality, SpeechSpec


class VoiceBackbone(nn.Module):
    """The first layers of Whisper's encoder, whose own forward pass insists on 30 s."""

    def __init__(self, spec: SpeechSpec, dtype: torch.dtype) -> None:
        super().__init__()
        self.spec, self.config = spec, load_config(spec)
        self.encoder = pretrained(WhisperModel, spec, dtype=dtype).encoder
        del self.encoder.layers[spec.voice_layer :]
        self.requires_grad_(False).eval()

    def forward(self, spectrum: Tensor) -> Tensor:
        encoder = self.encoder
        hidden = functional.gelu(encoder.conv1(spectrum.to(encoder.conv1.weight)))
        hidden = functional.gelu(encoder.conv2(hidden)).transpose(1, 2)
        hidden = hidden + encoder.embed_positions.weight[: hidden.shape[1]]
        for layer in encoder.layers:
            hidden = layer(hidden, None)
        return hidden[0].float()


class TorchEncoders(nn.Module, Encoders):
    def __init__(self, spec: EncodersSpec, dtype: torch.dtype, changes: Path | None) -> None:
        """`changes`: the model folder whose tuned text backbone to take."""
        super().__init__()
        self.spec, self.dtype = spec, dtype
        self.text = TextBackbone(spec.text)
        self.voice = VoiceBackbone(spec.speech, dtype)
        self.image = ImageBackbone(spec.image, dtype)
        self.reader, self.bands = self.text.reader, self.voice.config.num_mel_bins
        self.description = f"PyTorch in {dtype}"
        if changes:
            apply_changes(self.text, read_weights(changes)[1])

    @property
    def features(self) -> dict[Modality, int]:
        vision = self.image.spec.tokens * self.image.features
        return {"text": self.text.features, "audio": self.voice.config.d_model, "vision": vision}

    def hear(self, spectrum: np.ndarray) -> Tensor:
        return self.voice(torch.from_numpy(spectrum))

    def see(self, squares: Sequence[Image.Image]) -> Tensor:
        return self.image.read(squares).flatten(1).cpu()

    def batches(self, lengths: list[int]) -> list[tuple[int, list[int]]]:
        if torch.is_grad_enabled():  # a training batch is sorted, and one large product beats many
            return [(max(lengths), list(range(len(lengths))))]
        return list(batches_by_length(lengths, token_budget(self.text.encoder.device.type)))

    def states(self, rows: Sequence[Window], length: int) -> Tensor:
        with autocast(self.text.encoder.device, self.dtype):
            return self.text.read(rows, length).float()
