"""The paper's Table 4 with our code: trains each run that is missing, then prints the table."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from statistics import mean, stdev
from typing import Annotated

import typer

from moodstream.train.config_files import load_config
from moodstream.train.post.config import PostConfig
from moodstream.train.video.config import VideoConfig
from moodstream.train.whole_run import train

SMALL_TRAINING_SET = 6000
ROWS = {
    "mvsa-single": (
        "bert",
        "resnet",
        "mlf-dbcl-lbcl",
        "mlf-scsupcon",
        "mlfc-lbcl-scsupcon",
        "mlfc-cross-entropy",
    ),
    "mvsa-multiple+with/text-only": ("bert", "mlfc-lbcl-scsupcon"),
    "hfm+with/text-only": ("bert", "mlfc-lbcl-scsupcon"),
}


def scores_on_test(config: PostConfig | VideoConfig) -> dict[str, float]:
    report = config.output / "report" / "metrics.json"
    if not report.exists():
        with redirect_stdout(sys.stderr):
            train(config)
    results = json.loads(report.read_text())["results"]
    return next(result["metrics"] for result in results if result["split"] == "test")


def over_seeds(scores: list[dict[str, float]], *metrics: str) -> str:
    """A table's cells: each metric's mean and deviation."""
    cells = ([score[metric] for score in scores] for metric in metrics)
    return " | ".join(f"{mean(cell):.1f} ± {stdev(cell):.1f}" for cell in cells)


def main(
    overrides: Annotated[list[str] | None, typer.Argument(help="key=value, for every run.")] = None,
    small: Annotated[
        bool, typer.Option(help="Add with/small and train on fewer posts, for a CPU.")
    ] = False,
    only: Annotated[str, typer.Option(help="Just the data set with this name.")] = "",
    seeds: Annotated[int, typer.Option(min=2)] = 3,
    runs: Path = Path("runs/ablation"),
) -> None:
    print("| Data | Row | Accuracy | F1 |\n| --- | --- | --- | --- |")
    for setup, rows in ROWS.items():
        data = setup.partition("+")[0]
        for row in rows if only in ("", data) else ():
            name = f"paper/{setup}{'+with/small' * small}+row/{row}"
            fewer = [f"data.main.limit={SMALL_TRAINING_SET}"] * small
            configs = [
                load_config(name, [f"seed={seed}", "score_test=true", *fewer, *(overrides or ())])
                for seed in range(seeds)
            ]
            for config in configs:
                config.output = runs / config.output.name / f"seed-{config.seed}"
            scores = [scores_on_test(config) for config in configs]
            figures = over_seeds(scores, "accuracy", "macro_f1" if data == "hfm" else "weighted_f1")
            print(f"| {data} | {row} | {figures} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
