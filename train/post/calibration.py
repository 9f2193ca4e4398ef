"""Fitting a temperature and class biases on dev data, for each kind of input."""

from collections import defaultdict

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from moodstream.models.post.rows import Inputs
from moodstream.models.post.spec import Calibration
from moodstream.train.post.config import DataSet
from moodstream.train.post.metrics import class_weights
from moodstream.train.post.rows import RowSets

# The pull towards "change nothing", in posts' worth of evidence. It steadies a small dev set.
PRIOR_POSTS = 3


def calibrate(
    dev: RowSets, logits: dict[str, np.ndarray], specs: dict[str, DataSet]
) -> dict[Inputs, Calibration]:
    parts = defaultdict(list)
    for name, rows in dev.items():
        truth, kinds = np.array([row.label for row in rows]), np.array([row.inputs for row in rows])
        for inputs in {row.inputs for row in rows}:
            chosen = kinds == inputs
            weights = class_weights(truth[chosen], specs[name].balance)
            weights *= specs[name].weight * chosen.mean()
            parts[inputs].append((logits[name][chosen], truth[chosen], weights))
    return {
        inputs: fit_calibration(*map(np.concatenate, zip(*parts[inputs], strict=True)))
        for inputs in sorted(parts)
    }


def fit_calibration(logits: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> Calibration:
    def loss(parameters: np.ndarray) -> float:
        scaled = logits / np.exp(parameters[0]) + parameters[1:]
        likelihood = log_softmax(scaled, axis=1)[np.arange(len(truth)), truth]
        pull = PRIOR_POSTS / len(truth) * parameters @ parameters
        return float(pull - np.average(likelihood, weights=weights))

    best = minimize(loss, np.zeros(1 + logits.shape[1])).x
    return Calibration(temperature=round(np.exp(best[0]), 5), bias=best[1:].round(5).tolist())
