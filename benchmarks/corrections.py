"""Tuning on one brand's corrections: what it gains on that brand, and what it costs elsewhere."""

import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from sklearn.metrics import recall_score

from benchmarks.deployment import Posts, moodstream, read_posts, score_sets
from benchmarks.feeds import scored_file
from benchmarks.tables import print_findings
from benchmarks.text_heads import label_figures
from moodstream.feeds.terms import Terms
from moodstream.store.corrections import correct
from moodstream.store.database import Store

BRANDS = {"apple": "apple|ipad|ipad2|iphone", "google": "google|android"}
OTHERS, STORED = 600, 1200


def export_corrections(feed: Posts, count: int, terms: list[str], file: Path) -> None:
    """As an analyst would: only what is wrong is corrected, and not all of that."""
    location = str(file.with_name("posts.sqlite"))
    posts = [{"id": str(at), "text": post["text"]} for at, post in enumerate(feed)]
    moodstream("import", "-", f"--store={location}", *terms, posts=posts)
    rows = moodstream("search", f"--store={location}")
    wrong = [row for row in rows if row["label"] != feed[int(row["id"])]["label"]]
    with Store(location) as store, store.writing() as connection:
        for row in random.Random(0).sample(wrong, count):
            correct(connection, row["id"], None, feed[int(row["id"])]["label"])
    moodstream("search", f"--store={location}", "--corrected", f"--output={file}")


def main(
    overrides: Annotated[list[str] | None, typer.Argument(help="For `finetune`.")] = None,
    brand: str = "apple",
    corrections: int = 300,
    whole: Annotated[bool, typer.Option(help="Correct posts' labels, as for reviews.")] = False,
    data_dir: Path = Path("../shared/data"),
) -> None:
    names, terms = Terms(BRANDS[brand]), [] if whole else [f"--terms={BRANDS[brand]}"]
    feed = [
        {"text": post["text"], "label": target["label"]}
        for post in read_posts(data_dir / "targets" / "crowdflower-brands" / "train.jsonl")
        if names.found_in((target := post["targets"][0])["term"]) and names.found_in(post["text"])
    ]
    random.Random(0).shuffle(feed)
    tweets = data_dir / "tweets" / "dev.jsonl"
    sets = {"brand": feed[:OTHERS], "tweets": read_posts(tweets)}
    with tempfile.TemporaryDirectory() as folder:
        file, tuned = Path(folder, "corrections.jsonl"), f"{folder}/tuned"
        export_corrections(feed[OTHERS:][:STORED], corrections, terms, file)
        train = ["train", "finetune", f"data.mine.train={file}", f"output={tuned}"]
        subprocess.run([sys.executable, "-m", "moodstream", *train, *(overrides or ())], check=True)
        after = score_sets(sets, f"--post-model={tuned}", *terms)
    before = score_sets({"brand": sets["brand"]}, *terms)
    runs = {"before": before | {"tweets": read_posts(scored_file(tweets))}, "after": after}
    truth = {name: [post["label"] for post in posts] for name, posts in sets.items()}
    figures = {}
    for when, run in runs.items():
        verdicts = [(result["targets"] or [result])[0]["label"] for result in run["brand"]]
        figures[when] = label_figures(truth["brand"], verdicts)
        recall = recall_score(truth["tweets"], [r["label"] for r in run["tweets"]], average="macro")
        print(f"tweets/dev {when}: macro recall {100 * recall:.1f}")
    print_findings(f"{OTHERS} other posts on {brand}", figures)


if __name__ == "__main__":
    typer.run(main)
