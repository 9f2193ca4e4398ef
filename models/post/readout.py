"""From the network's outputs for a post's rows to the fields of its result. Imports no torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from moodstream.models.post.rows import Inputs, Outputs
from moodstream.models.post.spec import PostSpec
from moodstream.models.spec import DECIMALS
from moodstream.models.text.windows import window_weights


def sentiment(spec: PostSpec, rows: Sequence[Outputs], inputs: Inputs) -> np.ndarray:
    """The post's calibrated probabilities, in the order of the labels."""
    shares = _window_shares(spec, rows, inputs)
    return window_weights(shares, spec.labels) @ shares


def read_out(spec: PostSpec, rows: Sequence[Outputs], inputs: Inputs) -> dict[str, Any]:
    """`probabilities`, and a field for each other head that has read the post."""
    shares = _window_shares(spec, rows, inputs)
    weights = window_weights(shares, spec.labels)
    fields = {"probabilities": _by_name(spec.labels, weights @ shares)}
    for name, head in spec.architecture.tags.items():
        if name in rows[0]:
            logits = np.array([row[name] for row in rows], np.float64)
            fields[name] = _by_name(head.classes, weights @ (1 + np.tanh(logits / 2)) / 2)
    return fields


def _window_shares(spec: PostSpec, rows: Sequence[Outputs], inputs: Inputs) -> np.ndarray:
    logits = np.array([row["sentiment"] for row in rows], np.float64)
    if calibration := spec.calibration.get(inputs):
        logits = logits / calibration.temperature + calibration.bias
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def _by_name(classes: list[str], values: np.ndarray) -> Any:
    if not np.isfinite(values).all():
        raise ArithmeticError("the model gave probabilities that are not finite")
    rounded = values.round(DECIMALS).tolist()
    return dict(zip(classes, rounded, strict=True)) if len(classes) > 1 else rounded[0]
