"""The pictures of a report."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.manifold import TSNE
from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix

from train.evaluation import Predictions
from train.metrics import reliability

POINTS_PLOTTED = 600
_CLASS_COLOURS = {"negative": "#d55e00", "neutral": "#888888", "positive": "#0072b2"}

# Labels are the user's text: "$" in one is not mathematics.
matplotlib.rcParams["text.parse_math"] = False


def plot_learning(history: list[dict[str, Any]], metrics: dict[str, str], path: Path) -> None:
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    loss, dev = figure.subplots(1, 2, sharex=True)
    epochs = np.cumsum([entry["loss"] is not None for entry in history])
    loss.plot(epochs, np.array([entry["loss"] for entry in history], dtype=float), "o-")
    loss.set(title="Training loss", xlabel="epoch")
    for name, metric in metrics.items():
        dev.plot(epochs, [entry["dev"][name] for entry in history], "o-", label=f"{name}: {metric}")
    if kept := [epoch for epoch, entry in zip(epochs, history, strict=True) if entry["best"]]:
        dev.axvline(kept[-1], color="grey", linestyle=":", label="epoch kept")
    dev.set(title="Dev, before calibration", xlabel="epoch", ylabel="%")
    dev.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    dev.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(path)


def plot_predictions(found: Predictions, labels: list[str], balance: float, path: Path) -> None:
    figure = Figure(figsize=(13, 4.2), layout="constrained")
    confusion, calibration, embedding = figure.subplots(1, 3)
    counts = confusion_matrix(found.truth, found.probabilities.argmax(1), labels=range(len(labels)))
    ConfusionMatrixDisplay(counts, display_labels=labels).plot(
        ax=confusion, cmap="Blues", colorbar=False, values_format="d",
        xticks_rotation="vertical" if len(labels) > 4 else "horizontal",
    )  # fmt: skip
    confusion.set(title="Confusion matrix")
    _plot_reliability(calibration, found, balance)
    _plot_embedding(embedding, found, labels)
    figure.savefig(path)


def _plot_reliability(axes: Axes, found: Predictions, balance: float) -> None:
    weight, confidence, accuracy = reliability(found.truth, found.probabilities, balance).T
    axes.plot([0, 1], [0, 1], ":", color="grey", label="perfect calibration")
    axes.plot(confidence, accuracy, "o-", label="accuracy")
    axes.bar(confidence, weight, width=0.05, color="lightgrey", label="share of posts")
    axes.set(title="Reliability", xlabel="confidence", xlim=(0, 1), ylim=(0, 1))
    axes.legend(loc="upper left", frameon=False)


def _plot_embedding(axes: Axes, found: Predictions, labels: list[str]) -> None:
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
