"""The verdict on a brand, on real posts and on the hard cases, through `moodstream score`."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from sklearn.metrics import average_precision_score

from benchmarks.deployment import Posts, labelled_posts, read_posts, score_sets
from benchmarks.tables import Figures, print_findings
from benchmarks.text_heads import label_figures

PUBLIC_SETS = ["sanders", "ru-sentirueval", "tr-telecom"]


def verdict_rows(posts: Posts, results: Posts) -> list[tuple[str, str, str]]:
    """For each name: its true verdict, the model's, and the model's label for its post."""
    rows: list[Any] = []
    for post, result in zip(posts, results, strict=True):
        found = {target["term"]: target["label"] for target in result.get("targets", ())}
        rows += [
            (target["label"], found.get(target["term"], result["label"]), result["label"])
            for target in post["targets"]
        ]
    return rows


def verdict_figures(rows: list[tuple[str, str, str]]) -> Figures:
    truth, verdicts, labels = map(list, zip(*rows, strict=True))
    own, whole = label_figures(truth, verdicts), label_figures(truth, labels)
    rival = "macro_f1 of the post's label"
    return own[0] | {rival: whole[0]["macro_f1"]}, own[1] | {rival: whole[1]["macro_f1"]}


def case_passes(case: dict[str, Any], result: dict[str, Any]) -> bool:
    if wanted := case.get("expect_targets"):
        found = {target["term"]: target["label"] for target in result["targets"]}
        return bool(wanted.items() <= found.items())
    return bool(result["label"] == case["expect"])


def print_cases(folder: Path, flags: tuple[str, ...]) -> None:
    files = [file for file in sorted(folder.glob("*.jsonl")) if file.stem != "namesake"]
    cases = {file.stem: read_posts(file) for file in files}
    terms = (folder / "terms.txt").read_text(encoding="utf-8").strip()
    results = score_sets(cases, *flags, "--terms", terms)
    passes = {kind: [*map(case_passes, cases[kind], results[kind])] for kind in cases}
    passes["all cases"] = [passed for found in passes.values() for passed in found]
    print(", ".join(f"{kind} {sum(found)}/{len(found)}" for kind, found in passes.items()))


def main(
    test: Annotated[
        bool, typer.Option(help="Use the held-out splits, once a choice is made.")
    ] = False,
    post_model: str = "shipped",
    data_dir: Path = Path("../shared/data"),
    output: Annotated[Path | None, typer.Option(help="For each post beside its result.")] = None,
) -> None:
    split, flags = "test" if test else "dev", ("--post-model", post_model)
    own = labelled_posts(split, data_dir)
    public = {
        name: read_posts(data_dir / "brands" / name / f"{split}.jsonl.gz") for name in PUBLIC_SETS
    }
    for post in (post for posts in public.values() for post in posts):
        # Where a set gives no name, its label is set against the post's.
        post.setdefault("targets", [{"term": "(none)", "label": post.get("label")}])
    results = score_sets(own | public, *flags)
    pairs = [pair for name in own for pair in zip(own[name], results[name], strict=True)]

    rows = defaultdict(list)
    for name, posts in own.items():
        rows[name] = verdict_rows(posts, results[name])
    for post, result in pairs:
        rows["all of these"] += (found := verdict_rows([post], [result]))
        rows["where a post's names differ"] += found if len({row[0] for row in found}) > 1 else []
    rows |= {name: verdict_rows(posts, results[name]) for name, posts in public.items()}
    print_findings(
        split, {f"{name}, {len(found):,}": verdict_figures(found) for name, found in rows.items()}
    )

    complaints = [verdict for truth, verdict, _ in rows["all of these"] if truth == "negative"]
    print(f"Complaints called praise: {np.mean([v == 'positive' for v in complaints]):.1%}")
    labels = label_figures(*([pair[side]["label"] for pair in pairs] for side in (0, 1)))
    print(f"The labels of the {len(pairs):,} posts: macro F1 {labels[0]['macro_f1']:.1f}")
    for head, field in (("promotion", "promotion"), ("sarcasm", "sarcastic")):
        truth = [post[field] for post, _ in pairs]
        precision = average_precision_score(truth, [result.get(head, 0) for _, result in pairs])
        print(f"{head}: average precision {precision:.3f}, of {sum(truth):,} such posts")
    if output:
        output.write_text("".join(f"{json.dumps(pair)}\n" for pair in pairs), encoding="utf-8")
    if test:
        print_cases(data_dir.parent / "cases" / "texts", flags)


if __name__ == "__main__":
    typer.run(main)
