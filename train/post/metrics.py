"""Classification metrics, in percent, and calibration."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.metrics import accuracy_score, average_precision_score, f1_score, recall_score

CONFIDENCE_BINS = 10


def _macro_recall(truth: np.ndarray, guess: np.ndarray, **options: object) -> float:
    return recall_score(truth, guess, labels=np.unique(truth), average="macro", **options)


METRICS: dict[str, Callable[..., float]] = {
    "accuracy": accuracy_score,
    "weighted_f1": partial(f1_score, average="weighted", zero_division=0),
    "macro_f1": partial(f1_score, average="macro", zero_division=0),
    "macro_recall": partial(_macro_recall, zero_division=0),
}


def measure(metric: str, truth: np.ndarray, probabilities: np.ndarray) -> float:
    return 100 * float(METRICS[metric](truth, probabilities.argmax(1)))


def figures(truth: np.ndarray, probabilities: np.ndarray, balance: float = 1) -> dict[str, float]:
    found = {metric: measure(metric, truth, probabilities) for metric in METRICS}
    return found | {"calibration_error": calibration_error(truth, probabilities, balance)}


def class_weights(truth: np.ndarray, balance: float = 1) -> np.ndarray:
    """A weight for each post, summing to 1. At balance 1, every class weighs the same."""
    weights = np.bincount(truth)[truth].astype(float) ** -balance
    return weights / weights.sum()


def reliability(truth: np.ndarray, probabilities: np.ndarray, balance: float = 1) -> np.ndarray:
    """Rows of (weight, mean confidence, accuracy), one for each bin of confidence in use."""
    weights, confidence = class_weights(truth, balance), probabilities.max(1)
    right = probabilities.argmax(1) == truth
    bins = np.minimum((confidence * CONFIDENCE_BINS).astype(int), CONFIDENCE_BINS - 1)
    sums = np.stack(
        [np.bincount(bins, weights * value) for value in (1, confidence, right)], axis=1
    )
    used = sums[sums[:, 0] > 0]
    return np.hstack([used[:, :1], used[:, 1:] / used[:, :1]])


def calibration_error(truth: np.ndarray, probabilities: np.ndarray, balance: float = 1) -> float:
    """Expected calibration error of the top label, from 0 to 1."""
    weight, confidence, accuracy = reliability(truth, probabilities, balance).T
    return float(weight @ np.abs(confidence - accuracy))


def average_precision(truth: np.ndarray, probabilities: np.ndarray) -> float:
    """For tags: the mean over the classes that occur. It needs no threshold."""
    used = np.flatnonzero(truth.any(0))
    found = [average_precision_score(truth[:, at], probabilities[:, at]) for at in used]
    return 100 * float(np.mean(found)) if found else 0


def tag_figures(
    truth: np.ndarray, probabilities: np.ndarray, threshold: float = 0.5
) -> dict[str, float]:
    said = probabilities >= threshold
    f1 = 2 * (truth & said).sum(0) / (truth.sum(0) + said.sum(0)).clip(1)
    both_ways = np.stack([1 - probabilities.ravel(), probabilities.ravel()], axis=1)
    return {
        "average_precision": average_precision(truth, probabilities),
        "macro_f1": 100 * float(f1[truth.any(0)].mean()) if truth.any() else 0,
        "calibration_error": calibration_error(truth.ravel().astype(int), both_ways, balance=0),
    }
