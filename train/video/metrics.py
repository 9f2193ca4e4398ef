"""MMSA's regression metrics, and fitting the ordinal model."""

import numpy as np
from scipy.optimize import minimize
from sklearn.metrics import f1_score

from moodstream.models.video.spec import Ordinal
from moodstream.train.label_files import NEUTRAL_WITHIN
from moodstream.train.post.metrics import class_weights


def figures(truth: np.ndarray, values: np.ndarray) -> dict[str, float]:
    """Accuracies and F1 in percent. Has0 splits every example at >= 0; Non0 drops zero labels."""
    found, signed = {}, truth != 0
    for name, actual, guessed in (
        ("has0", truth >= 0, values >= 0),
        ("non0", truth[signed] > 0, values[signed] > 0),
    ):
        found[f"acc2_{name}"] = 100 * float(np.mean(actual == guessed)) if len(actual) else 0
        f1 = f1_score(actual, guessed, average="weighted", zero_division=0) if len(actual) else 0
        found[f"f1_{name}"] = 100 * float(f1)
    varies = truth.std() > 0 and values.std() > 0
    return found | {
        "acc7": 100 * float(np.mean(truth.clip(-3, 3).round() == values.clip(-3, 3).round())),
        "mae": float(np.abs(truth - values).mean()),
        "correlation": float(np.corrcoef(truth, values)[0, 1]) if varies else 0,
    }


def classes_of(truth: np.ndarray) -> np.ndarray:
    return 1 + (truth >= NEUTRAL_WITHIN) - (truth <= -NEUTRAL_WITHIN).astype(int)


def fit_ordinal(truth: np.ndarray, values: np.ndarray) -> Ordinal:
    """For a feed with equal shares of the classes. A small dev set stays near the defaults."""
    classes, start = classes_of(truth), np.array([0, 0, np.log(0.5)])
    weights = class_weights(classes)

    def ordinal(parameters: np.ndarray) -> Ordinal:
        middle, (width, scale) = parameters[0], np.exp(parameters[1:])
        return Ordinal(low=middle - width / 2, high=middle + width / 2, scale=scale)

    def loss(parameters: np.ndarray) -> float:
        likelihood = ordinal(parameters).probabilities(values)[np.arange(len(classes)), classes]
        pull = np.square(parameters - start).sum() / len(classes)
        return float(pull - weights @ np.log(likelihood + 1e-9))

    return ordinal(minimize(loss, start).x)
