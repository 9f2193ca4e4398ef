"""Supervised contrastive loss (Khosla et al. 2020)."""

import torch
from torch import Tensor
from torch.nn import functional

from moodstream.kernels.dispatch import runs_triton


def supcon(embeddings: Tensor, labels: Tensor, temperature: float) -> Tensor:
    if not runs_triton(embeddings):
        return supcon_reference(embeddings, labels, temperature)
    from moodstream.kernels.supcon_triton import supcon_triton

    return supcon_triton(embeddings, labels, temperature)


def supcon_reference(embeddings: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """Mean loss over the anchors that have a positive; zero if none has.

    embeddings: [N, D], of any length. labels: [N].
    """
    with torch.autocast(embeddings.device.type, enabled=False):
        precise = embeddings.to(torch.promote_types(embeddings.dtype, torch.float32))
        unit = functional.normalize(precise, dim=1)
        itself = torch.eye(len(labels), dtype=torch.bool, device=labels.device)
        similarity = unit @ unit.T / temperature
        # A finite floor, where -inf would give a NaN gradient for a batch of one.
        others = similarity.masked_fill(itself, torch.finfo(similarity.dtype).min)
        positive = (labels[:, None] == labels[None, :]) & ~itself
        count = positive.sum(1)
        loss = others.logsumexp(1) - (similarity * positive).sum(1) / count.clamp(min=1)
        return loss.where(count > 0, 0).sum() / (count > 0).sum().clamp(min=1)
