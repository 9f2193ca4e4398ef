"""The post model's forward pass. Training, PyTorch, CUDA graphs and the ONNX build all run it."""

from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from moodstream.models.backbones.encoders import ImageEncoder, TextEncoder
from moodstream.models.post.gate import Gate
from moodstream.models.post.mlfc import MLFC, Tokens

# The logits of a post without words, which leaves everything to its picture.
NO_OPINION = -30


class PostNetwork(nn.Module):
    """No branch here depends on a tensor's values, so it can be captured and exported."""

    def __init__(
        self,
        text: TextEncoder | None,
        image: ImageEncoder | None,
        mlfc: MLFC,
        heads: Mapping[str, nn.Module],
        dtype: torch.dtype,
        gate: Gate | None = None,
    ) -> None:
        super().__init__()
        self.text, self.image, self.mlfc, self.dtype = text, image, mlfc, dtype
        self.heads, self.gate = nn.ModuleDict(heads), gate

    def for_serving(self) -> Self:
        if self.text:
            self.text.cast_products(self.dtype)
        return self.requires_grad_(False).eval()

    def see(self, pixels: Tensor) -> dict[str, Tensor]:
        """pixels: [frames, size, size, 3] in bytes. `regions`: [frames, regions, width].

        Apart from `forward`, because one picture serves many rows.
        """
        assert self.image is not None
        return {"regions": self.regions(self.image(pixels))}

    def regions(self, features: Tensor) -> Tensor:
        """From the image backbone's output. A gate's leads travel as one more region, the last."""
        regions = self.mlfc.image(features)
        if self.gate is None:
            return regions
        leads = functional.pad(self.gate.leads(features[:, 0]), (0, self.mlfc.width - 3))
        return torch.cat([regions, leads[:, None]], dim=1)

    def forward(
        self,
        tokens: Tensor | None = None,
        mask: Tensor | None = None,
        picture: Tensor | None = None,
        states: Tensor | None = None,
    ) -> dict[str, Tensor]:
        """Every head's logits by name, and MLFC's `representation`, each [batch, ...].

        tokens, mask: [batch, length]. picture: [batch, regions, width].
        With a gate, `sentiment` is of the words alone, and `picture` has its own probabilities.
        `states` stands in for `tokens` where a frozen backbone's output is already known.
        """
        if tokens is not None and self.text is not None:
            half = self.dtype != torch.float32
            # Just the backbone: the rest is a small share of the work, and can afford fp32.
            with torch.autocast(tokens.device.type, self.dtype, half, cache_enabled=False):
                states = self.text(tokens, mask).float()
        text = None if states is None or mask is None else Tokens(states, mask)
        if self.gate is None or picture is None:
            sentiment, representation = self.mlfc(text, picture)
            outputs = {"sentiment": sentiment, "representation": representation}
        else:
            fused, representation = self.mlfc(text, picture[:, :-1])
            outputs = {
                "sentiment": self.mlfc(text, None)[0] if text else _no_opinion(fused),
                "representation": representation,
                "picture": self.gate(picture[:, -1, :3], fused),
            }
        if text is not None:
            outputs |= {name: head(text) for name, head in self.heads.items()}
        return outputs


def _no_opinion(like: Tensor) -> Tensor:
    return functional.pad(torch.zeros_like(like[:, :1]), (1, 1), value=NO_OPINION)
