"""Bringing features of unlike scales to one."""

import torch
from torch import Tensor, nn


class Standardise(nn.Module):
    """By statistics of the training set, never of the batch."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("deviation", torch.ones(features))

    def fit(self, examples: Tensor) -> None:
        deviation, mean = torch.std_mean(examples, dim=0, correction=0)
        self.mean.copy_(mean)
        self.deviation.copy_(deviation.where(deviation > 1e-4, 1))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.deviation
