"""MLFC's cross-entropy with the paper's three contrastive terms, and the other heads' losses."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from moodstream.feeds.tags import TAG_HEADS
from moodstream.kernels.supcon import supcon
from moodstream.models.post.readout import name_logits, with_picture
from moodstream.models.post.spec import TARGET_LABELS, PostSpec
from moodstream.models.text.windows import window_weights
from moodstream.train.post.config import Losses
from moodstream.train.post.rows import LabelledRow, names_of

Tensors = dict[str, Tensor]
# Behind a closed gate a label can be impossible, and its loss must stay finite.
LEAST_SHARE = 0.01


def dbcl(posts: Tensor, views: Tensor, temperature: float) -> Tensor:
    """InfoNCE: each post must pick its own view out of the batch."""
    posts, views = (functional.normalize(side.float(), dim=1) for side in (posts, views))
    with torch.autocast(posts.device.type, enabled=False):
        similarity = posts @ views.T / temperature
    return functional.cross_entropy(similarity, torch.arange(len(posts), device=posts.device))


class Objective(nn.Module):
    """Each contrastive term has a head of its own, as has intensity. None is saved."""

    def __init__(self, weights: Losses, width: int) -> None:
        super().__init__()
        self.weights = weights
        self.heads = nn.ModuleDict(
            {
                term: nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
                for term in ("supcon", "lbcl", "dbcl")
                if getattr(weights, term)
            }
        )
        self.strength = nn.Linear(width, 1) if weights.intensity else None

    def intensity_loss(self, representation: Tensor, intensity: float | None) -> Tensor:
        """Three classes alone would make the backbone forget how strong an opinion is."""
        if self.strength is None or intensity is None:
            return representation.new_zeros((), dtype=torch.float32)
        return self.weights.intensity * (self.strength(representation)[0].float() - intensity).abs()

    def forward(self, logits: Tensor, representation: Tensor, labels: Tensor) -> Tensor:
        """labels: [posts]. The other two hold the posts, then their views if any."""
        weights, posts = self.weights, len(labels)
        all_labels = labels.repeat(len(logits) // posts)
        loss = weights.cross_entropy * functional.cross_entropy(logits, all_labels)
        if weights.supcon:
            projected = self.heads["supcon"](representation)
            loss = loss + weights.supcon * supcon(projected, all_labels, weights.temperature)
        if weights.lbcl:
            projected = self.heads["lbcl"](representation[:posts])
            loss = loss + weights.lbcl * supcon(projected, labels, weights.temperature)
        if weights.dbcl:
            projected = self.heads["dbcl"](representation)
            loss = loss + weights.dbcl * dbcl(
                projected[:posts], projected[posts:], weights.temperature
            )
        return loss


def labelled_logits(row: LabelledRow, outputs: Tensors) -> Tensor:
    """Of what the row's label is about: its picture alone, or the whole post."""
    if "picture" not in outputs:
        return outputs["sentiment"]
    if row.shown is not None:
        return outputs["picture"].clamp(min=torch.finfo(torch.float32).tiny).log()
    return (with_picture(outputs["sentiment"].softmax(0), outputs["picture"]) + LEAST_SHARE).log()


def joined_logits(logits: Sequence[Tensor], labels: Sequence[str]) -> Tensor:
    """Several verdicts as one, with the weights that the service would give them."""
    if len(logits) == 1:
        return logits[0]
    logs = torch.stack([*logits]).log_softmax(1)
    weights = window_weights(logs.detach().exp().double().cpu().numpy(), labels)
    return (logs + logs.new_tensor(weights).log()[:, None]).logsumexp(0)


def target_loss(
    spec: PostSpec, post: Sequence[LabelledRow], outputs: Sequence[Tensors], prior: Tensor
) -> Tensor:
    """Of the verdicts on a post's names, each from all of its windows."""
    if not (names := list(names_of(post))):
        return prior.new_zeros(())
    tokens = [found["targets"] for found in outputs]
    verdicts = [joined_logits(name_logits(spec, tokens, at), TARGET_LABELS) for at, _ in names]
    truth = torch.tensor([label for _, label in names], device=prior.device)
    # The names of one post are less than independent examples, and more than one.
    return len(names) ** 0.5 * functional.cross_entropy(torch.stack(verdicts) + prior, truth)


def head_loss(row: LabelledRow, outputs: Tensors, prior: Tensor, weights: Losses) -> Tensor:
    """Of the labels that each window has to itself. `prior` is that of the posts' labels."""
    loss = outputs["sentiment"].new_zeros(())
    if row.unnamed is not None:
        loss = loss - weights.unnamed * (outputs["targets"][0] + prior).log_softmax(0)[row.unnamed]
    for name, answers in row.tags.items():
        missed = functional.binary_cross_entropy_with_logits(
            outputs[name], outputs[name].new_tensor(answers), reduction="sum"
        )
        loss = loss + getattr(weights, name) * missed
    return loss


def twin_loss(post: Tensor, twin: Tensor) -> Tensor:
    """The symmetric divergence of two verdicts, from their logits."""
    return ((post.softmax(-1) - twin.softmax(-1)) * (post - twin)).sum()


def drift(head: str, logits: Tensor, before: Tensor) -> Tensor:
    """How far a head's answers for one row have moved from those that it gave before tuning."""
    if head in TAG_HEADS:
        return ((logits.sigmoid() - before.sigmoid()) * (logits - before)).sum()
    if head == "targets":  # one verdict for each token, without the padding
        return twin_loss(logits[: len(before)], before) / len(before)
    return twin_loss(logits, before)
