"""`python -m moodstream.train.labelling`: a round of labelling, as `labels/README.md` has it."""

import json
import random
import re
from pathlib import Path
from typing import Annotated

import typer

from moodstream.train.config import RunConfig, TrainingError
from moodstream.train.configs import LABELS
from moodstream.train.labelling.batches import Chosen, keep, read_answers, write_batches
from moodstream.train.labelling.choosing import doubt
from moodstream.train.labelling.files import any_of, digest, posts_in, read_labels

DATA_DIR = RunConfig.model_fields["data_dir"].default

app = typer.Typer(add_completion=False)


@app.command()
def sample(
    source: Annotated[str, typer.Argument(help="A file of posts, under --data-dir.")],
    count: int,
    matching: Annotated[str, typer.Option(help="A regular expression that each must hold.")] = "",
    most_chars: int = 330,
    seed: int = 0,
    data_dir: Path = DATA_DIR,
) -> None:
    """Print posts that have no label yet, and that name no held-out brand."""
    labelled = {key for file in LABELS.rglob("*.labels") for key in read_labels(file)[1]}
    held_out = any_of(LABELS / "held-out.txt")
    posts = {
        key: post | {"file": source, "id": key}
        for post in posts_in(data_dir / source)
        if len(text := post["text"]) <= most_chars
        and (key := digest(text)) not in labelled
        and re.search(matching, text, re.IGNORECASE)
        and not held_out.search(f"{text} {post.get('about')}")
    }
    for post in random.Random(seed).sample([*posts.values()], min(count, len(posts))):
        print(json.dumps(post))


@app.command()
def batch(
    posts: Annotated[Path, typer.Argument(help="What `sample` printed.")],
    folder: Path,
    results: Annotated[Path | None, typer.Option(help="What `score` made of them.")] = None,
    count: Annotated[int | None, typer.Option(help="How many, the most doubtful first.")] = None,
) -> None:
    """Write posts as batches to be read."""
    found = list(posts_in(posts))
    if results:
        by_id = {result["id"]: result for result in posts_in(results) if "label" in result}
        found = [post for post in found if post["id"] in by_id]
        found.sort(key=lambda post: -doubt(post, by_id[post["id"]]))
    write_batches(folder, sorted(Chosen(post["file"], post["text"]) for post in found[:count]))


@app.command()
def collect(folder: Path, target: Annotated[Path, typer.Argument(help="For `.labels`.")]) -> None:
    """Check the answers, and keep them without their posts."""
    try:
        readings = read_answers(folder)
    except TrainingError as error:
        raise SystemExit(str(error)) from None
    print(f"Kept {keep(readings, target):,} of {len(readings):,} posts")


if __name__ == "__main__":
    app()
