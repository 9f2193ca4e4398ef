"""A run's report: `metrics.json`, and a page with the same figures and their pictures."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from html import escape
from pathlib import Path
from typing import Any, Self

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
_DEV_NOTE = "Dev figures are optimistic: dev chose the epoch and fitted the calibration."
_CHANGE_NOTE = "Both on the same held-out posts. A change is clear where its interval leaves out 0."


Figures = Callable[..., dict[str, float]]
Interval = tuple[float, float]


@dataclass
class Measured:
    """Figures, and the same over bootstrap resamples of the examples."""

    values: dict[str, float]
    resampled: np.ndarray  # [resamples, figures]

    @classmethod
    def of(cls, figures: Figures, truth: np.ndarray, guess: np.ndarray) -> Self:
        # Every model gets the same draws, so that their differences are paired.
        rng = np.random.default_rng(0)
        draws = (rng.integers(len(truth), size=len(truth)) for _ in range(RESAMPLES))
        resampled = [list(figures(truth[draw], guess[draw]).values()) for draw in draws]
        return cls(figures(truth, guess), np.array(resampled))

    @property
    def intervals(self) -> dict[str, Interval]:
        """The central 95% of each."""
        low, high = np.percentile(self.resampled, [2.5, 97.5], axis=0).tolist()
        return dict(zip(self.values, zip(low, high, strict=True), strict=True))

    def __sub__(self, other: "Measured") -> "Measured":
        changes = {name: value - other.values[name] for name, value in self.values.items()}
        return Measured(changes, self.resampled - other.resampled)


@dataclass
class Findings:
    """The figures of one split of one data set."""

    data: str
    split: str
    examples: int
    metrics: dict[str, float]
    intervals: dict[str, Interval]
    picture: str | None
    # Of the model that tuning started from, on the same examples.
    before: dict[str, float] = field(default_factory=dict)
    change_intervals: dict[str, Interval] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        data: str,
        split: str,
        figures: Figures,
        truth: np.ndarray,
        guesses: tuple[np.ndarray | None, np.ndarray],
        picture: str | None,
    ) -> Self:
        """`guesses` are from before tuning, if there is a model to compare with, and after."""
        after = Measured.of(figures, truth, guesses[1])
        found = cls(data, split, len(truth), after.values, after.intervals, picture)
        if guesses[0] is not None:
            before = Measured.of(figures, truth, guesses[0])
            found.before, found.change_intervals = before.values, (after - before).intervals
        return found

    def changes(self) -> list[dict[str, str]]:
        rows = []
        for name, before in self.before.items():
            after = self.metrics[name]
            digits = _digits(larger := max(before, after))
            pair = {"before": f"{before:.{digits}f}", "after": f"{after:.{digits}f}"}
            change = as_change(after - before, self.change_intervals[name], of=larger)
            rows.append(self.cells([]) | {"figure": name} | pair | {"change": change})
        return rows

    def cells(self, metrics: list[str]) -> dict[str, str]:
        cells = {"data": self.data, "split": self.split, "examples": str(self.examples)}
        for name in metrics:
            cells[name] = (
                as_figure(self.metrics[name], self.intervals[name]) if name in self.metrics else ""
            )
        return cells


def as_figure(value: float, interval: Interval | None = None) -> str:
    digits = _digits(value)
    within = f" ({interval[0]:.{digits}f}-{interval[1]:.{digits}f})" if interval else ""
    return f"{value:.{digits}f}{within}"


def as_change(value: float, interval: Interval, *, of: float) -> str:
    change, low, high = (f"{number:+z.{_digits(of)}f}" for number in (value, *interval))
    return f"{change} ({low} to {high})"


def _digits(value: float) -> int:
    return 1 if value >= 10 else 3  # a percentage, or an error


def with_intervals(
    figures: Figures, truth: np.ndarray, guess: np.ndarray
) -> tuple[dict[str, float], dict[str, Interval]]:
    measured = Measured.of(figures, truth, guess)
    return measured.values, measured.intervals


def write_report(
    folder: Path, history: list[dict[str, Any]], metrics: dict[str, str], results: list[Findings]
) -> None:
    """`metrics` names what the history holds for each data set. Also prints the figures."""
    _plot_learning(history, metrics, folder / "learning.png")
    report = {"results": [asdict(result) for result in results], "history": history}
    (folder / "metrics.json").write_text(json.dumps(report, indent=1))
    names = list(dict.fromkeys(name for result in results for name in result.metrics))
    rows = [result.cells(names) for result in results]
    changes = [row for result in results for row in result.changes()]
    _write_page(folder / "index.html", str(folder.parent), results, rows, changes)
    _print_table(rows)
    if changes:
        print("\nBefore and after")
        _print_table(changes)
        print(f"{_CHANGE_NOTE}\n{_DEV_NOTE}\n")


def _print_table(rows: list[dict[str, str]]) -> None:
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


def _html_table(rows: list[dict[str, str]]) -> list[str]:
    header = "<table><tr>" + "".join(f"<th>{column}" for column in rows[0])
    body = ("<tr>" + "".join(f"<td>{escape(cell)}" for cell in row.values()) for row in rows)
    return [header, *body, "</table>"]


def _write_page(
    path: Path,
    title: str,
    results: list[Findings],
    rows: list[dict[str, str]],
    changes: list[dict[str, str]],
) -> None:
    lines = [_HEAD, f"<h1>{escape(title)}</h1>", *_html_table(rows)]
    lines.append(f"<p>In brackets: 95% bootstrap intervals. {_DEV_NOTE}")
    if changes:
        lines += ["<h2>Before and after</h2>", *_html_table(changes), f"<p>{_CHANGE_NOTE}"]
    lines.append('<h2>Learning curves</h2><img src="learning.png" alt="Learning curves">')
    for result in (result for result in results if result.picture):
        lines.append(f"<h2>{escape(result.data)}, {result.split}</h2>")
        lines.append(f'<img src="{result.picture}" alt="Predictions against labels">')
    path.write_text("\n".join(lines), encoding="utf-8")
