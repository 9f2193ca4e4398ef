"""Any text or image encoder of transformers, as a function of tensors. Needs only torch."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class TextEncoder(nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder
        self.encoder.pooler = None

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """tokens: [batch, length] ids, or their word vectors. Returns [batch, length, features]."""
        given = {"input_ids": tokens} if tokens.dim() == 2 else {"inputs_embeds": tokens.float()}
        return self.encoder(**given, attention_mask=mask).last_hidden_state

    def cast_products(self, dtype: torch.dtype) -> None:
        """Cast once, not on every batch. Norms and residual sums stay in fp32."""
        for module in self.modules():
            if isinstance(module, nn.Linear):
                module.to(dtype)


class ImageEncoder(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(
        self,
        encoder: Any,
        mean: Sequence[float],
        deviation: Sequence[float],
        grid: int,
        summary: bool,
    ) -> None:
        super().__init__()
        self.encoder, self._grid, self._summary = encoder, grid, summary
        self.register_buffer("mean", 255 * torch.tensor(mean), persistent=False)
        self.register_buffer("deviation", 255 * torch.tensor(deviation), persistent=False)
        self.requires_grad_(False).eval()

    def forward(self, pixels: Tensor) -> Tensor:
        """pixels: [images, height, width, 3] in bytes. Returns [images, tokens, features]."""
        pixels = ((pixels.float() - self.mean) / self.deviation).permute(0, 3, 1, 2)
        output = self.encoder(pixel_values=pixels.to(self.encoder.dtype))
        tokens = [output.pooler_output.float().flatten(1)[:, None]] if self._summary else []
        if self._grid:
            tokens.append(self._regions(output.last_hidden_state.float()))
        return torch.cat(tokens, dim=1)

    def _regions(self, states: Tensor) -> Tensor:
        if states.dim() == 3:
            side = math.isqrt(int(states.shape[1]))
            patches = states[:, -side * side :]  # class and register tokens come first
            states = patches.transpose(1, 2).unflatten(2, (side, side))
        return functional.adaptive_avg_pool2d(states, self._grid).flatten(2).transpose(1, 2)
