"""Post-level predictions from rows, joined as the service joins them."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from moodstream.models.post.model import PostModel
from moodstream.train.post.rows import LabelledRow


class Predictions(NamedTuple):
    truth: np.ndarray  # [posts]
    probabilities: np.ndarray  # [posts, classes]
    representations: np.ndarray  # [posts, width]


def predict_posts(
    model: PostModel, rows: list[LabelledRow], logits: np.ndarray, representations: np.ndarray
) -> Predictions:
    posts = [list(found) for _, found in groupby(range(len(rows)), lambda at: rows[at].post)]
    return Predictions(
        np.array([rows[found[0]].label for found in posts]),
        np.stack(
            [model.spec.probabilities(logits[found], rows[found[0]].inputs) for found in posts]
        ),
        np.stack([representations[found].mean(0) for found in posts]),
    )
