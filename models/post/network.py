"""The post model's forward pass. Training, PyTorch, CUDA graphs and the ONNX build all run it."""

from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn

from moodstream.models.backbones.encoders import ImageEncoder, TextEncoder
from moodstream.models.post.mlfc import MLFC, Tokens


class PostNetwork(nn.Module):
    """No branch here depends on a tensor's values, so it can be captured and exported."""

    def __init__(
        self,
        text: TextEncoder | None,
        image: ImageEncoder | None,
        mlfc: MLFC,
        heads: Mapping[str, nn.Module],
        dtype: torch.dtype,
    ) -> None:
        super().__init__()
        self.text, self.image, self.mlfc, self.dtype = text, image, mlfc, dtype
        self.heads = nn.ModuleDict(heads)

    def for_serving(self) -> Self:
        if self.text:
            self.text.cast_products(self.dtype)
        return self.requires_grad_(False).eval()

    def see(self, pixels: Tensor) -> dict[str, Tensor]:
        """pixels: [frames, size, size, 3] in bytes. `regions`: [frames, regions, width].

        Apart from `forward`, because one picture serves many rows.
        """
        assert self.image is not None
        return {"regions": self.mlfc.image(self.image(pixels))}

    def forward(
        self,
        tokens: Tensor | None = None,
        mask: Tensor | None = None,
        picture: Tensor | None = None,
        states: Tensor | None = None,
    ) -> dict[str, Tensor]:
        """Every head's logits by name, and MLFC's `representation`, each [batch, ...].

        tokens, mask: [batch, length]. picture: [batch, regions, width].
        `states` stands in for `tokens` where a frozen backbone's output is already known.
        """
        if tokens is not None and self.text is not None:
            half = self.dtype != torch.float32
            # Just the backbone: the rest is a small share of the work, and can afford fp32.
            with torch.autocast(tokens.device.type, self.dtype, half, cache_enabled=False):
                states = self.text(tokens, mask).float()
        text = None if states is None or mask is None else Tokens(states, mask)
        sentiment, representation = self.mlfc(text, picture)
        outputs = {"sentiment": sentiment, "representation": representation}
        if text is not None:
            outputs |= {name: head(text) for name, head in self.heads.items()}
        return outputs
