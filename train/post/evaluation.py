"""Post-level predictions from rows, joined as the service joins them."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from moodstream.models.post.readout import sentiment
from moodstream.models.post.rows import Outputs
from moodstream.models.post.spec import PostSpec
from moodstream.train.post.rows import LabelledRow


class Predictions(NamedTuple):
    truth: np.ndarray  # [posts]
    probabilities: np.ndarray  # [posts, classes]
    representations: np.ndarray  # [posts, width]


def predict_posts(spec: PostSpec, rows: list[LabelledRow], outputs: list[Outputs]) -> Predictions:
    posts = [list(found) for _, found in groupby(range(len(rows)), lambda at: rows[at].post)]
    joined = [(rows[found[0]], [outputs[at] for at in found]) for found in posts]
    return Predictions(
        np.array([row.label for row, _ in joined]),
        np.stack([sentiment(spec, found, row.inputs) for row, found in joined]),
        np.stack([np.mean([o["representation"] for o in found], 0) for _, found in joined]),
    )
