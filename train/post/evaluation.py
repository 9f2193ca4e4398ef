"""Each head's predictions beside its labels, from rows joined as the service joins them."""

from typing import NamedTuple

import numpy as np

from moodstream.feeds.tags import TAG_HEADS
from moodstream.models.post.readout import name_logits, name_shares, sentiment, tag_shares
from moodstream.models.post.rows import Outputs
from moodstream.models.post.spec import PostSpec
from moodstream.train.post.rows import LabelledRow, by_post, names_of


class Predictions(NamedTuple):
    truth: np.ndarray  # [items], or for tags [items, classes]
    probabilities: np.ndarray  # [items, classes]
    representations: np.ndarray | None = None  # [posts, width]


def logits_and_truth(
    spec: PostSpec, head: str, rows: list[LabelledRow], outputs: list[Outputs]
) -> tuple[np.ndarray, np.ndarray]:
    """Before calibration, of all that has a label for this head."""
    if head in TAG_HEADS:
        pairs = [
            (o[head], r.tags[head]) for r, o in zip(rows, outputs, strict=True) if head in r.tags
        ]
        return np.array([logits for logits, _ in pairs]), np.array([truth for _, truth in pairs])
    # Joined first: a long post's label says nothing of any one window.
    found = predict(spec.model_copy(update={"calibration": {}}), rows, outputs).get(head)
    return (np.log(found.probabilities), found.truth) if found else (np.empty(0), np.empty(0))


def predict(
    spec: PostSpec, rows: list[LabelledRow], outputs: list[Outputs]
) -> dict[str, Predictions]:
    """For each head that these rows have labels for."""
    predicted = {}
    posts = [(rows[p.start : p.stop], outputs[p.start : p.stop]) for p in by_post(rows)]
    if labelled := [(post[0], found) for post, found in posts if post[0].label is not None]:
        predicted["sentiment"] = Predictions(
            np.array([row.label for row, _ in labelled]),
            np.stack([sentiment(spec, found, row.inputs) for row, found in labelled]),
            np.stack([np.mean([o["representation"] for o in found], 0) for _, found in labelled]),
        )
    names = [
        (label, name_shares(spec, name_logits(spec, [o["targets"] for o in found], places)))
        for post, found in posts
        for places, label in names_of(post)
    ]
    if names:
        predicted["targets"] = Predictions(*map(np.array, zip(*names, strict=True)))
    for head in TAG_HEADS:
        logits, truth = logits_and_truth(spec, head, rows, outputs)
        if len(truth):
            predicted[head] = Predictions(truth, tag_shares(spec, head, logits))
    return predicted
