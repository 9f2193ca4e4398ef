"""Narrower feed-forward layers for a student, which begin by doing what the wide ones did."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from moodstream.models.backbones.pretrained import TextBackbone, feed_forward_layers
from moodstream.models.runtime.batching import batches_by_length, token_budget
from moodstream.models.text.windows import evenly_spread

MOST_TEXTS = 3000
# Of the mean variance, so that a neuron which these texts never woke does not get a huge weight.
DAMPING = 0.01


@torch.no_grad()
def narrow_into(student: TextBackbone, parent: TextBackbone, texts: list[str]) -> None:
    """Each layer keeps the neurons that best stand in for all, on the tokens of `texts`."""
    weights = {name: value.clone() for name, value in parent.state_dict().items()}
    names = {module: name for name, module in parent.named_modules()}
    pairs = feed_forward_layers(parent.encoder)
    moments = _moments(parent, [down for _, down in pairs], evenly_spread(texts, MOST_TEXTS))
    for (up, down), (mean, covariance) in zip(pairs, moments, strict=True):
        kept, refitted = prune(down.weight, covariance, student.encoder.config.intermediate_size)
        weights[f"{names[up]}.weight"], weights[f"{names[up]}.bias"] = (
            up.weight[kept],
            up.bias[kept],
        )
        weights[f"{names[down]}.weight"] = refitted
        weights[f"{names[down]}.bias"] += down.weight @ mean - refitted @ mean[kept]
    student.load_state_dict(weights)


def prune(weight: Tensor, covariance: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The inputs to keep, and their least-squares weights (Hassibi and Stork 1993)."""
    covariance, weight = covariance.double(), weight.double().clone()
    damping = DAMPING * covariance.diagonal().mean() * torch.eye(len(covariance))
    inverse = torch.linalg.inv(covariance + damping)
    kept = torch.ones(len(covariance), dtype=torch.bool)
    for _ in range(len(covariance) - count):
        harm = weight.square().sum(0) / inverse.diagonal()
        least = int(harm.where(kept, torch.inf).argmin())
        shares = inverse[least] / inverse[least, least]
        weight.addr_(weight[:, least].clone(), shares, alpha=-1)
        inverse.addr_(inverse[:, least].clone(), shares, alpha=-1)
        kept[least] = False
    return kept, weight[:, kept].float()


def _moments(
    text: TextBackbone, layers: Sequence[nn.Linear], texts: list[str]
) -> list[tuple[Tensor, Tensor]]:
    """The mean and covariance of each layer's inputs."""
    sums = {layer: torch.zeros(layer.in_features) for layer in layers}
    products = {layer: torch.zeros(layer.in_features, layer.in_features) for layer in layers}

    def note(layer: nn.Linear, given: tuple[Tensor]) -> None:
        tokens = given[0].flatten(0, 1)
        sums[layer] += tokens.sum(0)
        products[layer] += tokens.T @ tokens

    rows = [found[0] for found in text.reader.windows(texts)]
    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    # In steps of one, so that no token is padding.
    for length, chosen in batches_by_length([*map(len, rows)], token_budget("cpu"), step=1):
        text.eval().read([rows[at] for at in chosen], length)
    for hook in hooks:
        hook.remove()
    count = sum(map(len, rows))
    means = {layer: sums[layer] / count for layer in layers}
    return [(mean, products[layer] / count - mean.outer(mean)) for layer, mean in means.items()]
