"""Each head's predictions beside its labels, from rows joined as the service joins them."""

from itertools import groupby
from typing import Literal, NamedTuple, get_args

import numpy as np

from moodstream.models.post.readout import sentiment, tag_shares, target_shares
from moodstream.models.post.rows import Outputs
from moodstream.models.post.spec import PostSpec, TagName
from moodstream.train.post.rows import LabelledRow

Head = Literal["sentiment", "targets", TagName]


class Predictions(NamedTuple):
    truth: np.ndarray  # [items], or for tags [items, classes]
    probabilities: np.ndarray  # [items, classes]
    representations: np.ndarray | None = None  # [posts, width]


def logits_and_truth(
    head: Head, rows: list[LabelledRow], outputs: list[Outputs]
) -> tuple[np.ndarray, np.ndarray]:
    """Of the rows, or for `targets` the names, that have a label for this head."""
    pairs: list[tuple[np.ndarray, object]] = []
    for row, found in zip(rows, outputs, strict=True):
        if head == "targets":
            pairs += [(found[head][tokens].mean(0), label) for tokens, label in row.targets]
        elif (truth := row.label if head == "sentiment" else row.tags.get(head)) is not None:
            pairs.append((found[head], truth))
    return np.array([logits for logits, _ in pairs]), np.array([truth for _, truth in pairs])


def predict(
    spec: PostSpec, rows: list[LabelledRow], outputs: list[Outputs]
) -> dict[str, Predictions]:
    """For each head that these rows have labels for."""
    predicted = {}
    labelled = [at for at, row in enumerate(rows) if row.label is not None]
    if posts := [list(found) for _, found in groupby(labelled, lambda at: rows[at].post)]:
        joined = [(rows[found[0]], [outputs[at] for at in found]) for found in posts]
        predicted["sentiment"] = Predictions(
            np.array([row.label for row, _ in joined]),
            np.stack([sentiment(spec, found, row.inputs) for row, found in joined]),
            np.stack([np.mean([o["representation"] for o in found], 0) for _, found in joined]),
        )
    for head in get_args(Head)[1:]:
        logits, truth = logits_and_truth(head, rows, outputs)
        if len(truth):
            shares = (
                target_shares(spec, logits) if head == "targets" else tag_shares(spec, head, logits)
            )
            predicted[head] = Predictions(truth, shares)
    return predicted
