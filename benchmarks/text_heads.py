"""A post model's figures for targets, emotions, sarcasm, languages and behaviour, by `score`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from sklearn.metrics import f1_score

from benchmarks import behaviour
from benchmarks.deployment import Posts, moodstream, read_posts, score_sets
from benchmarks.tables import Figures, print_findings
from moodstream.feeds.posts import LabelledPost
from moodstream.feeds.tags import TAG_HEADS
from moodstream.models.post.spec import TARGET_LABELS
from moodstream.train.post.labels import tags_of
from moodstream.train.post.metrics import tag_figures
from moodstream.train.report import with_intervals

TARGET_SETS = ["mams", "twitter2017", "semeval2014-restaurants", "newsmtsc", "crowdflower-brands"]
TAG_SETS = ["emotions/goemotions", "sarcasm/isarcasmeval"]
EMOTIONS = TAG_HEADS["emotions"].classes
THRESHOLDS = np.arange(0.1, 0.6, 0.05)


def label_figures(truth: list[str], said: list[str]) -> Figures:
    """Macro F1 is over the classes that the set has, as some have no neutral posts."""
    numbers = [np.array([TARGET_LABELS.index(x) for x in labels]) for labels in (truth, said)]

    def measured(truth: np.ndarray, said: np.ndarray) -> dict[str, float]:
        f1 = f1_score(truth, said, labels=np.unique(truth), average="macro")
        return {"accuracy": 100 * float(np.mean(truth == said)), "macro_f1": 100 * float(f1)}

    return with_intervals(measured, *numbers)


def target_figures(posts: Posts, results: Posts) -> Figures:
    """A target that is not found in its text counts with the post's label."""
    truth, said = [], []
    for post, result in zip(posts, results, strict=True):
        found: dict[str, str] = {target["term"]: target["label"] for target in result["targets"]}
        truth += [target["label"] for target in post["targets"]]
        said += [found.get(target["term"]) or result["label"] for target in post["targets"]]
    return label_figures(truth, said)


def tags(posts: Posts, results: Posts) -> tuple[np.ndarray, np.ndarray]:
    if "sarcastic" in posts[0]:
        return np.array([[p["sarcastic"]] for p in posts]), np.array(
            [[r.get("sarcasm", 0)] for r in results]
        )
    given = (tags_of(LabelledPost(emotions=post["emotions"]))["emotions"] for post in posts)
    said = [[result.get("emotions", {}).get(name, 0) for name in EMOTIONS] for result in results]
    return np.array([[name in found for name in EMOTIONS] for found in given]), np.array(said)


def print_behaviour(score: behaviour.Score) -> None:
    sentences = behaviour.identity_scores(score)
    passes = behaviour.passes_by_kind(score) | {
        "identity swaps": behaviour.fair_swaps(sentences),
        "those with an untaught word": behaviour.fair_swaps(
            sentences, behaviour.untaught_words(sentences)
        ),
        "sentences fair in every swap": behaviour.fair_sentences(sentences),
        "bare ones, with twenty words": behaviour.fair_sentences(behaviour.bare_scores(score)),
    }
    for kind, found in passes.items():
        print(f"{kind}: {np.mean(found):.1%} of {len(found):,}")


def main(
    test: Annotated[
        bool, typer.Option(help="Use the held-out splits, once a choice is made.")
    ] = False,
    post_model: str = "shipped",
    data_dir: Path = Path("../shared/data"),
) -> None:
    split, flags = "test" if test else "dev", ("--post-model", post_model)
    languages = [
        f"languages/{folder.name}" for folder in sorted((data_dir / "languages").iterdir())
    ]
    targeted = [f"targets/{name}" for name in TARGET_SETS]
    files = {name: f"{name}/{split}" for name in ("complaints", *targeted, *TAG_SETS, *languages)}
    files |= {f"{name} dev": f"{name}/dev" for name in TAG_SETS}
    files |= {"dynasent": "dynasent/dev"} if test else {}
    sets = {name: read_posts(next(data_dir.glob(f"{file}.jsonl*"))) for name, file in files.items()}
    for name in (name for name in sets if name.startswith("sarcasm")):
        sets[name] = [post for post in sets[name] if post["lang"] == "en"]
    results = score_sets(sets, *flags)

    rows = {name: target_figures(sets[name], results[name]) for name in targeted}
    for name in (name for name in ("complaints", "dynasent", *languages) if name in sets):
        rows[name] = label_figures(
            *([x["label"] for x in found[name]] for found in (sets, results))
        )
    print_findings(split, rows)
    print(f"Mean over languages: {np.mean([rows[name][0]['macro_f1'] for name in languages]):.1f}")

    rows = {}
    for name in TAG_SETS:
        dev = tags(sets[f"{name} dev"], results[f"{name} dev"])
        best = max(THRESHOLDS, key=lambda at: tag_figures(*dev, at)["macro_f1"])
        for threshold in (0.5, best):
            measured = partial(tag_figures, threshold=threshold)
            rows[f"{name}, from {threshold:.2f}"] = with_intervals(
                measured, *tags(sets[name], results[name])
            )
    print_findings(split, rows)
    if test:
        print_behaviour(lambda posts: moodstream("score", "-", *flags, posts=posts))


if __name__ == "__main__":
    typer.run(main)
