"""A run's report: `metrics.json`, and a page with the same figures and their pictures."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from rich.console import Console
from rich.table import Table
from rich.text import Text

RESAMPLES = 200

# Labels are the user's text: "$" in one is not mathematics.
matplotlib.rcParams["text.parse_math"] = False

_HEAD = """<!doctype html><meta charset="utf-8"><title>moodstream training report</title>
<style>body{font:15px system-ui;margin:2em auto;max-width:75em}img{max-width:100%}
table{border-collapse:collapse}td,th{padding:.3em 1em;border-bottom:1px solid #ddd;text-align:left}
</style>"""


@dataclass
class Findings:
    """The figures of one split of one data set."""

    data: str
    split: str
    examples: int
    metrics: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    picture: str | None

    def cells(self, metrics: list[str]) -> dict[str, str]:
        cells = {"data": self.data, "split": self.split, "examples": str(self.examples)}
        for name in metrics:
            cells[name] = (
                as_figure(self.metrics[name], self.intervals[name]) if name in self.metrics else ""
            )
        return cells


def as_figure(value: float, interval: tuple[float, float] | None = None) -> str:
    digits = 1 if value >= 10 else 3  # a percentage, or an error
    within = f" ({interval[0]:.{digits}f}-{interval[1]:.{digits}f})" if interval else ""
    return f"{value:.{digits}f}{within}"


def with_intervals(
    figures: Callable[..., dict[str, float]], truth: np.ndarray, guess: np.ndarray
) -> tuple[dict[str, float], dict[str, tuple[float, float]]]:
    """The figures, and the central 95% of each over bootstrap resamples of the examples."""
    draws = np.random.default_rng(0).integers(len(truth), size=(RESAMPLES, len(truth)))
    found = figures(truth, guess)
    resampled = [list(figures(truth[draw], guess[draw]).values()) for draw in draws]
    low, high = np.percentile(resampled, [2.5, 97.5], axis=0).tolist()
    return found, dict(zip(found, zip(low, high, strict=True), strict=True))


def write_report(
    folder: Path, history: list[dict[str, Any]], metrics: dict[str, str], results: list[Findings]
) -> None:
    """`metrics` names what the history holds for each data set. Also prints the figures."""
    _plot_learning(history, metrics, folder / "learning.png")
    report = {"results": [asdict(result) for result in results], "history": history}
    (folder / "metrics.json").write_text(json.dumps(report, indent=1))
    names = list(dict.fromkeys(name for result in results for name in result.metrics))
    rows = [result.cells(names) for result in results]
    _write_page(folder / "index.html", str(folder.parent), results, rows)
    table = Table(*rows[0], box=None)
    for row in rows:
        table.add_row(*map(Text, row.values()))
    Console(width=200).print(table)


def _plot_learning(history: list[dict[str, Any]], metrics: dict[str, str], path: Path) -> None:
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    loss, dev = figure.subplots(1, 2, sharex=True)
    epochs = np.cumsum([entry["loss"] is not None for entry in history])
    loss.plot(epochs, np.array([entry["loss"] for entry in history], dtype=float), "o-")
    loss.set(title="Training loss", xlabel="epoch")
    for name, metric in metrics.items():
        dev.plot(epochs, [entry["dev"][name] for entry in history], "o-", label=f"{name}: {metric}")
    if kept := [epoch for epoch, entry in zip(epochs, history, strict=True) if entry["best"]]:
        dev.axvline(kept[-1], color="grey", linestyle=":", label="epoch kept")
    dev.set(title="Dev, before calibration", xlabel="epoch")
    dev.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    dev.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(path)


def _write_page(
    path: Path, title: str, results: list[Findings], rows: list[dict[str, str]]
) -> None:
    lines = [_HEAD, f"<h1>{escape(title)}</h1>", "<table>"]
    lines.append("<tr>" + "".join(f"<th>{column}" for column in rows[0]))
    lines += ["<tr>" + "".join(f"<td>{escape(cell)}" for cell in row.values()) for row in rows]
    lines.append("</table><p>In brackets: 95% bootstrap intervals.")
    lines.append("Dev figures are optimistic: dev chose the epoch and fitted the calibration.")
    lines.append('<h2>Learning curves</h2><img src="learning.png" alt="Learning curves">')
    for result in (result for result in results if result.picture):
        lines.append(f"<h2>{escape(result.data)}, {result.split}</h2>")
        lines.append(f'<img src="{result.picture}" alt="Predictions against labels">')
    path.write_text("\n".join(lines), encoding="utf-8")
