"""Low-rank multimodal fusion (Liu et al. 2018)."""

from collections.abc import Sequence
from math import prod

import torch
from torch import Tensor

from moodstream.kernels.dispatch import runs_triton


def lmf(
    features: Sequence[Tensor], factors: Sequence[Tensor], rank_weights: Tensor, bias: Tensor
) -> Tensor:
    if not runs_triton(bias):
        return lmf_reference(features, factors, rank_weights, bias)
    from moodstream.kernels.lmf_triton import lmf_triton

    return lmf_triton(features, factors, rank_weights, bias)


def lmf_reference(
    features: Sequence[Tensor], factors: Sequence[Tensor], rank_weights: Tensor, bias: Tensor
) -> Tensor:
    """h = sum over r of w[r] * (product over m of [1; F_m] W_m[r]) + b

    features[m]: [batch, d_m]. factors[m]: [rank, d_m + 1, out]. rank_weights: [rank]. bias: [out].
    """
    projections = (
        factor[:, :1] + feature @ factor[:, 1:]  # [rank, batch, out]
        for feature, factor in zip(features, factors, strict=True)
    )
    return torch.einsum("r,rbo->bo", rank_weights, prod(projections)) + bias
