"""A run's report: `metrics.json`, and a page with the same figures and their pictures."""

import json
from html import escape
from pathlib import Path
from typing import Any

from train.config import Config
from train.evaluation import Predictions
from train.metrics import METRICS, calibration_error, interval, measure
from train.plots import plot_learning, plot_predictions

_HEAD = """<!doctype html><meta charset="utf-8"><title>moodstream training report</title>
<style>body{font:15px system-ui;margin:2em auto;max-width:75em}img{max-width:100%}
table{border-collapse:collapse}td,th{padding:.3em 1em;border-bottom:1px solid #ddd;text-align:left}
</style>"""


def write_report(
    config: Config,
    labels: list[str],
    history: list[dict[str, Any]],
    predictions: dict[tuple[str, str], Predictions],
) -> list[dict[str, Any]]:
    """`predictions` is keyed by (data set, split). Returns the figures of each."""
    folder = config.output / "report"
    folder.mkdir(parents=True, exist_ok=True)
    plot_learning(
        history, {n: spec.metric for n, spec in config.data.items()}, folder / "learning.png"
    )
    results = []
    for number, ((name, split), found) in enumerate(predictions.items(), start=1):
        balance, picture = config.data[name].balance, f"{number}-{split}.png"
        plot_predictions(found, labels, balance, folder / picture)
        results.append(
            {"data": name, "split": split, "picture": picture} | summarise(found, balance)
        )
    report = {"seed": config.seed, "labels": labels, "results": results, "history": history}
    (folder / "metrics.json").write_text(json.dumps(report, indent=1))
    _write_page(folder / "index.html", str(config.output), results)
    return results


def summarise(found: Predictions, balance: float) -> dict[str, Any]:
    truth, probabilities = found.truth, found.probabilities
    return {
        "posts": len(truth),
        "metrics": {name: measure(name, truth, probabilities) for name in METRICS},
        "intervals": {name: interval(name, truth, probabilities) for name in METRICS},
        "calibration_error": calibration_error(truth, probabilities, balance),
    }


def figure_cells(result: dict[str, Any]) -> dict[str, str]:
    """A result as text, by column title."""
    cells = {"data": result["data"], "split": result["split"], "posts": str(result["posts"])}
    for name, (low, high) in result["intervals"].items():
        cells[name] = f"{result['metrics'][name]:.1f} ({low:.1f}-{high:.1f})"
    return cells | {"ECE": f"{result['calibration_error']:.3f}"}


def _write_page(path: Path, title: str, results: list[dict[str, Any]]) -> None:
    rows = [figure_cells(result) for result in results]
    lines = [_HEAD, f"<h1>{escape(title)}</h1>", "<table>"]
    lines.append("<tr>" + "".join(f"<th>{column}" for column in rows[0]))
    lines += ["<tr>" + "".join(f"<td>{escape(cell)}" for cell in row.values()) for row in rows]
    lines.append("</table><p>In percent, with 95% bootstrap intervals. ECE is the expected")
    lines.append("calibration error, with classes weighted by the data set's <code>balance</code>.")
    lines.append("Dev figures are optimistic: dev chose the epoch and fitted the calibration.")
    lines.append('<h2>Learning curves</h2><img src="learning.png" alt="Learning curves">')
    for result in results:
        lines.append(f"<h2>{escape(result['data'])}, {result['split']}</h2>")
        lines.append(f'<img src="{result["picture"]}" alt="Confusion, reliability and embedding">')
    path.write_text("\n".join(lines), encoding="utf-8")
