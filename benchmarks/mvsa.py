"""What each part of the `mvsa` config adds: cross-validated, or on test with three seeds."""

import json
from pathlib import Path
from typing import Annotated

import typer
from sklearn.model_selection import StratifiedKFold

from benchmarks.ablation import over_seeds, scores_on_test
from benchmarks.deployment import read_posts
from moodstream.train.config_files import load_config

FOLDS, SEEDS = 3, 3
ROWS = {
    "whole": [],
    "no-convolution": ["model.fusion.convolution=false"],
    "no-transformer": ["model.fusion.layers=0", "model.fusion.image_layers=0"],
    "no-contrast": ["losses.supcon=0", "losses.lbcl=0"],
}


def folds(data: Path, target: Path) -> list[list[str]]:
    """Train and dev, split anew. A fold is the test set of its run, so it chooses no epoch."""
    posts = read_posts(data / "train.jsonl") + read_posts(data / "dev.jsonl")
    splitter = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    target.mkdir(parents=True, exist_ok=True)
    runs = []
    for fold, parts in enumerate(splitter.split(posts, [post["label"] for post in posts])):
        runs.append(["data.mvsa.dev=null"])
        for split, chosen in zip(("train", "test"), parts, strict=True):
            file = target / f"{fold}-{split}.jsonl"
            file.write_text("".join(json.dumps(posts[at]) + "\n" for at in chosen))
            runs[-1].append(f"data.mvsa.{split}={file}")
    return runs


def main(
    overrides: Annotated[list[str] | None, typer.Argument(help="key=value, for every run.")] = None,
    test: Annotated[bool, typer.Option(help="Use the test split, once a choice is made.")] = False,
    only: Annotated[str, typer.Option(help="Just the row with this name.")] = "",
    data_dir: Path = Path("../shared/data"),
    runs: Annotated[Path, typer.Option(help="Runs that are here are kept.")] = Path("runs/mvsa"),
) -> None:
    splits = [[]] * SEEDS if test else folds(data_dir.resolve() / "mvsa-single", runs / "folds")
    print("| Row | Accuracy | Weighted F1 |\n| --- | --- | --- |")
    for row in [only] if only else ROWS:
        scores = []
        for seed, split in enumerate(splits):
            output = runs / f"{row}-{'test' if test else 'fold'}-{seed}"
            given = [f"seed={seed}", "score_test=true", f"data_dir={data_dir}", f"output={output}"]
            config = load_config("mvsa", [*given, *split, *(overrides or ()), *ROWS[row]])
            scores.append(scores_on_test(config))
        figures = over_seeds(scores, "accuracy", "weighted_f1")
        print(f"| {row} | {figures} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
