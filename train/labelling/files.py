"""`.labels` files, which hold labels without their posts.

The first line gives the format and the file of posts, under the data folder. Each other line is a
digest of a text, and an answer as `labels/GUIDE.md` has it, with offsets in place of the names:

    moodstream labels 1 pool/tweets.jsonl.gz
    5f2c9a01be77 ns|0-8 n|31-36 p
"""

import gzip
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from moodstream.feeds.tags import TAG_HEADS
from moodstream.train.config import TrainingError
from moodstream.train.examples import Example

HEADER = "moodstream labels 1 "
LETTERS = {"n": "negative", "o": "neutral", "p": "positive"}
MARKS = {"s": "sarcasm", "a": "promotion"}
_ANSWER = re.compile(r"([nop])(s?a?)((?:\|[^|]+ [nop])*)")


class Answer(NamedTuple):
    label: str
    marks: str
    verdicts: dict[str, str]  # by name, or by its offsets

    @classmethod
    def parse(cls, line: str) -> Self:
        if not (found := _ANSWER.fullmatch(line.strip())):
            raise ValueError(f"{line.strip()!r} is not an answer such as 'ns|Acme n'")
        return cls(found[1], found[2], {part[:-2]: part[-1] for part in found[3].split("|")[1:]})

    def __str__(self) -> str:
        return "|".join([self.label + self.marks, *map(" ".join, self.verdicts.items())])


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:12]


def posts_in(file: Path) -> Iterator[dict[str, Any]]:
    """Of a public set: JSON Lines, perhaps gzipped."""
    with (gzip.open if file.suffix == ".gz" else open)(file, "rb") as lines:
        yield from map(json.loads, lines)


def any_of(file: Path) -> re.Pattern[str]:
    """A file's lines as one pattern, in any case."""
    return re.compile("|".join(filter(None, file.read_text("utf-8").splitlines())), re.IGNORECASE)


def label_files(path: Path) -> list[Path]:
    """Those that a path stands for: itself, those in its folder, or none."""
    return [path] if path.suffix == ".labels" else sorted(path.glob("*.labels"))


def read_labels(file: Path) -> tuple[str, dict[str, Answer]]:
    """The file of posts, and the answer for each digest."""
    header, _, body = file.read_text(encoding="utf-8").partition("\n")
    try:
        if not header.startswith(HEADER):
            raise ValueError(f"it does not begin with {HEADER.strip()!r}")
        pairs = (line.partition(" ") for line in body.splitlines())
        return header.removeprefix(HEADER), {key: Answer.parse(rest) for key, _, rest in pairs}
    except ValueError as error:
        raise TrainingError(f"{file}: {error}") from None


def write_labels(file: Path, source: str, answers: Iterable[tuple[str, Answer]]) -> None:
    lines = [HEADER + source, *sorted(f"{key} {answer}" for key, answer in answers)]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def joined_to_posts(file: Path, data_dir: Path) -> list[Example]:
    source, answers = read_labels(file)
    texts = {
        key: post["text"]
        for post in posts_in(data_dir / source)
        if (key := digest(post["text"])) in answers
    }
    if lost := len(answers.keys() - texts.keys()):
        raise TrainingError(f"{data_dir / source} lacks {lost:,} of the posts that {file} labels")
    return [_example(f"{file}:{key}", texts[key], answer) for key, answer in answers.items()]


def _example(place: str, text: str, answer: Answer) -> Example:
    targets = tuple(
        (text[slice(*map(int, offsets.split("-")))], LETTERS[letter])
        for offsets, letter in answer.verdicts.items()
    )
    tags = {
        head: TAG_HEADS[head].classes if mark in answer.marks else ()
        for mark, head in MARKS.items()
    }
    # Every name is labelled. So a feeling is either taken by one, or free to be about another.
    label = LETTERS[answer.label]
    taken = "neutral" if answer.label in answer.verdicts.values() else None
    unnamed = taken if targets else label
    return Example(place, label, text, targets=targets, tags=tags, unnamed=unnamed)
