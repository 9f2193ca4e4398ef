"""Fitting a temperature and class biases on dev data, for each head and kind of input."""

from collections import defaultdict
from typing import get_args

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax

from moodstream.models.post.rows import Inputs, Outputs
from moodstream.models.post.spec import CALIBRATED, Calibrated, Calibration, PostSpec
from moodstream.train.post.config import DataSet
from moodstream.train.post.evaluation import logits_and_truth
from moodstream.train.post.metrics import class_weights
from moodstream.train.post.rows import RowSets

# The pull towards "change nothing": a prior of about 0.15 logits, which a few dozen dev posts
# cannot outweigh by chance.
PRIOR_POSTS = 20


def calibrate(
    model: PostSpec, dev: RowSets, outputs: dict[str, list[Outputs]], specs: dict[str, DataSet]
) -> dict[Calibrated, Calibration]:
    parts = defaultdict(list)
    for name, rows in dev.items():
        for calibrated in CALIBRATED if specs[name].calibrates else ():
            head = "sentiment" if calibrated in get_args(Inputs) else calibrated
            # A gated picture has no calibration of its own: its post takes that of text.
            chosen = [
                at
                for at, (row, found) in enumerate(zip(rows, outputs[name], strict=True))
                if head != "sentiment" or (row.inputs == calibrated and "picture" not in found)
            ]
            logits, truth = logits_and_truth(
                model, head, [rows[at] for at in chosen], [outputs[name][at] for at in chosen]
            )
            if len(truth):
                even = np.full(len(truth), 1 / len(truth))
                weights = class_weights(truth, specs[name].balance) if truth.ndim == 1 else even
                weights *= specs[name].weight * len(chosen) / len(rows)
                parts[calibrated].append((logits, truth, weights))
    return {
        calibrated: fit_calibration(*map(np.concatenate, zip(*parts[calibrated], strict=True)))
        for calibrated in sorted(parts)
    }


def fit_calibration(logits: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> Calibration:
    """truth: each item's class, or for tags whether each class holds."""

    def loss(parameters: np.ndarray) -> float:
        scaled = logits / np.exp(parameters[0]) + parameters[1:]
        if truth.ndim == 1:
            likelihood = log_softmax(scaled, axis=1)[np.arange(len(truth)), truth]
        else:
            likelihood = log_expit(np.where(truth, scaled, -scaled)).sum(1)
        pull = PRIOR_POSTS / len(truth) * parameters @ parameters
        return float(pull - np.average(likelihood, weights=weights))

    best = minimize(loss, np.zeros(1 + logits.shape[1])).x
    return Calibration(temperature=round(np.exp(best[0]), 5), bias=best[1:].round(5).tolist())
