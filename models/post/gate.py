"""How far a picture shows a feeling, judged against written descriptions of scenes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

# SigLIP's own temperature, at which its similarities are log odds.
SHARPNESS = 112
# Above 1, a class needs several scenes that fit, and one chance likeness counts for less.
POOLING = 2


class Gate(nn.Module):
    """Scenes say what a picture shows. MLFC's fusion, which also reads the words, corrects that.

    The correction is bounded, so a data set that calls every photo positive cannot teach that a
    shoe is.
    """

    scenes: Tensor

    def __init__(self, counts: Sequence[int], features: int, reach: float) -> None:
        """counts: how many scenes are negative, neutral and positive."""
        super().__init__()
        self._counts, self._reach = list(counts), reach
        self.register_buffer("scenes", torch.randn(sum(counts), features) / features**0.5)

    def leads(self, summary: Tensor) -> Tensor:
        """summary: [frames, features]. Each class's log odds against neutral: [frames, 3]."""
        fits = SHARPNESS / POOLING * functional.normalize(summary.float(), dim=1) @ self.scenes.T
        classes = torch.stack([part.logsumexp(1) for part in fits.split(self._counts, 1)], dim=1)
        return POOLING * (classes - classes[:, 1:2])

    def forward(self, leads: Tensor, fused: Tensor) -> Tensor:
        """fused: MLFC's logits. Returns the picture's probabilities, [batch, 3]."""
        correction = self._reach * ((fused - fused[:, 1:2]) / self._reach).tanh()
        return (leads + correction).softmax(1)
