"""MVSA as its authors publish it: `data/N.jpg`, `data/N.txt` and `labelResultAll.txt`."""

from collections import Counter
from pathlib import Path

from moodstream.train.examples import Example

LABELS = {"negative", "neutral", "positive"}


def join_labels(votes: list[tuple[str, str]]) -> str | None:
    """One label from each annotator's (text, image) pair, or None if the post is left out.

    Each modality takes its majority. Neutral yields to the other modality's label. A post with no
    majority, or whose text and image are opposed, is left out.
    """
    majorities = set()
    for modality in zip(*votes, strict=True):
        label, count = Counter(modality).most_common(1)[0]
        if 2 * count <= len(votes):
            return None
        majorities.add(label)
    opinions = majorities - {"neutral"}
    return None if len(opinions) > 1 else next(iter(opinions), "neutral")


def read_mvsa(folder: Path, faults: list[str]) -> list[Example]:
    index = folder / "labelResultAll.txt"
    examples = []
    for number, line in enumerate(index.read_text("utf-8-sig", "replace").splitlines(), start=1):
        post, *fields = line.lower().replace(",", " ").split() or ["id"]
        if post == "id":
            continue
        place = f"{index}:{number}"
        if not fields or len(fields) % 2 or not LABELS.issuperset(fields):
            faults.append(f"{place}: expected an id and text,image label pairs, not {line[:80]!r}")
        elif label := join_labels(list(zip(fields[::2], fields[1::2], strict=True))):
            text, image = (folder / "data" / f"{post}.{suffix}" for suffix in ("txt", "jpg"))
            if missing := [file for file in (text, image) if not file.is_file()]:
                faults.append(f"{place}: {missing[0]} is missing")
            else:
                examples.append(
                    Example(place, label, text.read_text("utf-8-sig", "replace"), (image,))
                )
    return examples
