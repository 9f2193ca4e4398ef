"""A post model's figures on the public data sets, through `moodstream score`."""

import random
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.deployment import Posts, moodstream, read_posts, running_worker, score_sets
from benchmarks.tables import print_findings
from moodstream.train.post.metrics import figures, measure
from moodstream.train.report import with_intervals

LABELS = ["negative", "neutral", "positive"]


def score(sets: dict[str, Posts], *flags: str) -> dict[str, np.ndarray]:
    """Probabilities for each set, from one run of the command."""
    return {
        name: np.array([[result["probabilities"][label] for label in LABELS] for result in found])
        for name, found in score_sets(sets, *flags).items()
    }


def main(
    test: Annotated[
        bool, typer.Option(help="Use the held-out splits, once a choice is made.")
    ] = False,
    post_model: str = "shipped",
    data_dir: Path = Path("../shared/data"),
) -> None:
    split, rng = "test" if test else "dev", random.Random(0)
    mvsa = read_posts(data_dir / "mvsa-single" / f"{split}.jsonl")
    tweets = read_posts(data_dir / "tweets" / f"{split}.jsonl")
    others = rng.sample(mvsa, len(mvsa))
    sets = {
        "mvsa": mvsa,
        "mvsa, images shuffled": [
            p | {"images": o["images"]} for p, o in zip(mvsa, others, strict=True)
        ],
        "mvsa, text alone": [post | {"images": None} for post in mvsa],
        "mvsa, image alone": [post | {"text": None} for post in mvsa],
        "tweets": tweets,
    }
    if test:
        sets["multilingual"] = read_posts(data_dir / "tweets-multilingual" / "dev.jsonl")
    found = score(sets, "--post-model", post_model)
    truth = {
        name: np.array([LABELS.index(p["label"]) for p in posts]) for name, posts in sets.items()
    }

    print_findings(
        split, {name: with_intervals(figures, truth[name], found[name]) for name in sets}
    )
    if test:
        languages = np.array([post["lang"] for post in sets["multilingual"]])
        for language in np.unique(languages):
            chosen = languages == language
            f1 = measure("macro_f1", truth["multilingual"][chosen], found["multilingual"][chosen])
            print(f"{language}: macro F1 {f1:.1f}")

    few = {"tweets": tweets[:300], "mvsa": mvsa[:30]}
    alone = score(few, "--post-model", post_model, "--batch-size", "1")
    change = max(np.abs(alone[name] - found[name][: len(few[name])]).max() for name in few)
    print(f"Largest change in a probability when a post is scored alone: {change:.4f}")

    with running_worker(post_model=post_model) as (settings, _):
        brokers = ("--brokers", settings.brokers)
        moodstream("publish", str(data_dir / "mvsa-single" / f"{split}.jsonl"), *brokers)
        results = moodstream("tail", "--from-beginning", f"--count={len(mvsa)}", *brokers)
    by_id = {result["id"]: LABELS.index(result["label"]) for result in results}
    labels = np.array([by_id[post["id"]] for post in mvsa])
    print(
        f"MVSA through Kafka: {len(by_id)} results, "
        f"accuracy {np.mean(labels == truth['mvsa']):.2%}, "
        f"{np.sum(labels != found['mvsa'].argmax(1))} labels differ from `score`"
    )


if __name__ == "__main__":
    typer.run(main)
