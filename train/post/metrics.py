"""Classification metrics, in percent, and calibration.

Tests hold them to scikit-learn's, whose checks would take most of a bootstrap's time.
"""

import numpy as np

CONFIDENCE_BINS = 10


def confusion(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Counts, with a row for each label and a column for each answer."""
    classes = probabilities.shape[1]
    pairs = truth * classes + probabilities.argmax(1)
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def label_figures(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """Means are over the classes that occur: another would count as 0, whatever the model."""
    counts = confusion(truth, probabilities)
    used = counts.any(1)
    right, labelled, said = counts.diagonal()[used], counts.sum(1)[used], counts.sum(0)[used]
    f1 = 2 * right / (labelled + said)
    shares = {
        "accuracy": right.sum() / len(truth),
        "weighted_f1": f1 @ labelled / len(truth),
        "macro_f1": f1.mean(),
        "macro_recall": (right / labelled).mean(),
    }
    return {name: 100 * float(share) for name, share in shares.items()}


def measure(metric: str, truth: np.ndarray, probabilities: np.ndarray) -> float:
    return label_figures(truth, probabilities)[metric]


def figures(truth: np.ndarray, probabilities: np.ndarray, balance: float = 1) -> dict[str, float]:
    error = calibration_error(truth, probabilities, balance)
    return label_figures(truth, probabilities) | {"calibration_error": error}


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
    found = []
    for at in np.flatnonzero(truth.any(0)):
        every = np.sort(probabilities[:, at])
        true = np.sort(probabilities[truth[:, at] != 0, at])
        # The precision with each true item's probability as the threshold.
        found.append(
            np.mean((len(true) - true.searchsorted(true)) / (len(every) - every.searchsorted(true)))
        )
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
