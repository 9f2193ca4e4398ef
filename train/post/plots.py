"""The pictures of an MLFC report."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.metrics import ConfusionMatrixDisplay

from moodstream.train.post.evaluation import Predictions
from moodstream.train.post.metrics import confusion, reliability

POINTS_PLOTTED = 600
_CLASS_COLOURS = {"negative": "#d55e00", "neutral": "#888888", "positive": "#0072b2"}


def plot_predictions(found: Predictions, labels: list[str], balance: float, path: Path) -> None:
    figure = Figure(figsize=(13, 4.2), layout="constrained")
    matrix, calibration, embedding = figure.subplots(1, 3)
    counts = confusion(found.truth, found.probabilities)
    ConfusionMatrixDisplay(counts, display_labels=labels).plot(
        ax=matrix, cmap="Blues", colorbar=False, values_format="d",
        xticks_rotation="vertical" if len(labels) > 4 else "horizontal",
    )  # fmt: skip
    matrix.set(title="Confusion matrix")
    plot_reliability(calibration, found.truth, found.probabilities, balance)
    _plot_embedding(embedding, found, labels)
    figure.savefig(path)


def plot_reliability(
    axes: Axes, truth: np.ndarray, probabilities: np.ndarray, balance: float
) -> None:
    weight, confidence, accuracy = reliability(truth, probabilities, balance).T
    axes.plot([0, 1], [0, 1], ":", color="grey", label="perfect calibration")
    axes.plot(confidence, accuracy, "o-", label="accuracy")
    axes.bar(confidence, weight, width=0.05, color="lightgrey", label="share of posts")
    axes.set(title="Reliability", xlabel="confidence", xlim=(0, 1), ylim=(0, 1))
    axes.legend(loc="upper left", frameon=False)


def _plot_embedding(axes: Axes, found: Predictions, labels: list[str]) -> None:
    if found.representations is None:
        axes.remove()
        return
    axes.set(title="Embedding space (t-SNE)", xticks=[], yticks=[])
    chosen = np.random.default_rng(0).permutation(len(found.truth))[:POINTS_PLOTTED]
    if len(chosen) < 4:
        return
    tsne = TSNE(
        perplexity=min(30, (len(chosen) - 1) / 3), max_iter=500, init="random", random_state=0
    )
    points = tsne.fit_transform(found.representations[chosen])
    for index, label in enumerate(labels):
        x, y = points[found.truth[chosen] == index].T
        axes.scatter(x, y, s=12, alpha=0.7, color=_CLASS_COLOURS.get(label), label=label)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
