import math

import pytest
import torch

from moodstream.kernels.supcon import supcon_reference


def by_definition(embeddings, labels, temperature):
    unit = [row / row.norm() for row in embeddings]
    losses = []
    for i, anchor in enumerate(unit):
        scores = {
            j: math.exp(anchor @ other / temperature) for j, other in enumerate(unit) if j != i
        }
        if positives := [j for j in scores if labels[j] == labels[i]]:
            total = sum(scores.values())
            losses.append(-sum(math.log(scores[j] / total) for j in positives) / len(positives))
    return sum(losses) / len(losses)


@pytest.mark.parametrize("temperature", [0.01, 0.07, 1])
def test_it_is_the_definition_and_skips_a_class_that_appears_once(temperature):
    embeddings = torch.randn(7, 5, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    labels = torch.tensor([0, 1, 0, 2, 1, 0, 1])
    expected = by_definition(embeddings, labels, temperature)
    assert supcon_reference(embeddings, labels, temperature).item() == pytest.approx(expected)


@pytest.mark.parametrize("labels", [[0], [0, 1, 2]])
def test_without_any_positive_the_loss_and_its_gradient_are_zero(labels):
    embeddings = torch.ones(len(labels), 4, requires_grad=True)
    loss = supcon_reference(embeddings, torch.tensor(labels), 0.07)
    loss.backward()
    assert loss == 0
    assert not embeddings.grad.any()
