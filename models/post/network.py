"""A post model as functions of whole tensors, which can be captured or exported."""

from typing import Any

import torch
from torch import Tensor, nn

from moodstream.models.backbones.vision import VisionEncoder
from moodstream.models.post.mlfc import MLFC, Tokens


class Stages(nn.Module):
    """No branch here depends on a tensor's values, so nothing waits for the device."""

    def __init__(
        self, text: Any, vision: VisionEncoder | None, mlfc: MLFC, dtype: torch.dtype
    ) -> None:
        super().__init__()
        self.text, self.vision, self.mlfc, self.dtype = text, vision, mlfc, dtype
        if text is not None:
            cast_products(text, dtype)
        self.requires_grad_(False).eval()

    def see(self, pixels: Tensor) -> Tensor:
        assert self.vision is not None
        return self.mlfc.image.encode(self.vision(pixels))

    def logits(self, ids: Tensor | None, mask: Tensor | None, picture: Tensor | None) -> Tensor:
        states = None
        if ids is not None:
            half = self.dtype != torch.float32
            with torch.autocast(ids.device.type, self.dtype, half, cache_enabled=False):
                states = self.text(input_ids=ids, attention_mask=mask).last_hidden_state.float()
        return self.judge(states, mask, picture)

    def judge(self, states: Tensor | None, mask: Tensor | None, picture: Tensor | None) -> Tensor:
        """MLFC is a small share of the work, so it can afford fp32."""
        text = None if states is None or mask is None else Tokens(states, mask)
        if picture is None:
            return self.mlfc(text, None)[0]
        return self.mlfc.fuse(
            text, Tokens(picture, torch.ones_like(picture[:, :, 0], dtype=torch.bool))
        )[0]


def cast_products(encoder: nn.Module, dtype: torch.dtype) -> None:
    """Cast once, not on every batch. Norms and residual sums stay in fp32."""
    for module in encoder.modules():
        if isinstance(module, nn.Linear):
            module.to(dtype)
