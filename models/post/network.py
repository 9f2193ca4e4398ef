"""The post model's forward pass. Training, PyTorch, CUDA graphs and the CPU's build all run it."""

from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from moodstream.models.backbones.encoders import ImageEncoder, TextEncoder
from moodstream.models.post.gate import Gate
from moodstream.models.post.mlfc import MLFC, Shortcut, Tokens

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
        shortcut: Shortcut | None = None,
    ) -> None:
        super().__init__()
        self.text, self.image, self.mlfc, self.dtype = text, image, mlfc, dtype
        self.heads, self.gate, self.shortcut = nn.ModuleDict(heads), gate, shortcut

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
        """From the image backbone's output. The picture's own logits travel as a last region."""
        regions, reader = self.mlfc.image(features), self.gate or self.shortcut
        if reader is None:
            return regions
        leads = reader.leads(features[:, 0])
        padding = (0, self.mlfc.width - self.mlfc.classifier.out_features)
        return torch.cat([regions, functional.pad(leads, padding)[:, None]], dim=1)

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
        if tokens is not None:
            states = self.states(tokens, mask)
        text = None if states is None or mask is None else Tokens(states, mask)
        outputs = self._verdicts(text, picture)
        if text is not None:
            outputs |= {name: head(text, outputs["sentiment"]) for name, head in self.heads.items()}
        return outputs

    def states(self, tokens: Tensor, mask: Tensor | None) -> Tensor:
        assert self.text is not None
        half = self.dtype != torch.float32
        # Just the backbone: the rest is a small share of the work, and can afford fp32.
        with torch.autocast(tokens.device.type, self.dtype, half, cache_enabled=False):
            return self.text(tokens, mask).float()

    def _verdicts(self, text: Tokens | None, picture: Tensor | None) -> dict[str, Tensor]:
        if picture is None or not (self.gate or self.shortcut):
            sentiment, representation = self.mlfc(text, picture)
            return {"sentiment": sentiment, "representation": representation}
        fused, representation = self.mlfc(text, picture[:, :-1])
        leads = picture[:, -1, : self.mlfc.classifier.out_features]
        words = self.mlfc(text, None)[0] if text else None
        if self.gate is None:
            sentiment = fused + leads + (0 if words is None else words)
            return {"sentiment": sentiment, "representation": representation}
        return {
            "sentiment": _no_opinion(fused) if words is None else words,
            "representation": representation,
            "picture": self.gate(leads, fused),
        }


def _no_opinion(like: Tensor) -> Tensor:
    return functional.pad(torch.zeros_like(like[:, :1]), (1, 1), value=NO_OPINION)
