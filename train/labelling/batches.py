"""A round's working folder: posts in numbered batches for a reader, and the reader's answers.

batches/NAME.json     each post's `text`, and its `file` under the data folder
batches/NAME.txt      the same texts, one a line, to be read
answers/NAME.txt      a line for each post, as `labels/GUIDE.md` says
answers/NAME.2.txt    further readings, of all the posts or of some
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from moodstream.feeds.terms import Terms
from moodstream.feeds.unicode import Span, readable
from moodstream.train.config import raise_faults
from moodstream.train.labelling.files import MARKS, Answer, digest, write_labels

BATCH_POSTS = 250


class Chosen(NamedTuple):
    file: str
    text: str


def write_batches(folder: Path, posts: Sequence[Chosen]) -> None:
    (folder / "answers").mkdir(parents=True, exist_ok=True)
    (batches := folder / "batches").mkdir(exist_ok=True)
    first = len(list(batches.glob("*.json")))
    for number, start in enumerate(range(0, len(posts), BATCH_POSTS), first):
        batch, file = posts[start : start + BATCH_POSTS], batches / f"{number:03}.json"
        file.write_text(json.dumps([post._asdict() for post in batch]), encoding="utf-8")
        lines = "".join(f"{' '.join(post.text.split())}\n" for post in batch)
        file.with_suffix(".txt").write_text(lines, encoding="utf-8", errors="replace")


def read_answers(folder: Path) -> dict[Chosen, list[Answer]]:
    """Each post's readings, with offsets in place of the names."""
    readings, faults = defaultdict(list), []
    for batch in sorted((folder / "batches").glob("*.json")):
        posts = [Chosen(post["file"], post["text"]) for post in json.loads(batch.read_bytes())]
        for file in sorted((folder / "answers").glob(f"{batch.stem}.*txt")):
            for line in filter(str.strip, file.read_text(encoding="utf-8").split("\n")):
                try:
                    number, _, answer = line.partition(" ")
                    if not 0 < int(number) <= len(posts):
                        raise ValueError(f"there is no post {number}")
                    post = posts[int(number) - 1]
                    readings[post].append(_with_offsets(Answer.parse(answer), post.text))
                except ValueError as error:
                    faults.append(f"{file}: {error}")
        if missing := [str(at) for at, post in enumerate(posts, 1) if post not in readings]:
            faults.append(f"{batch.stem}: no answer for post {', '.join(missing[:10])}")
    raise_faults(faults)
    return readings


def agreed(readings: Sequence[Answer]) -> Answer | None:
    """What over half of the readings say. None if no label has that, and likewise for a name."""
    needed = len(readings) // 2 + 1
    label, votes = Counter(reading.label for reading in readings).most_common(1)[0]
    if votes < needed:
        return None
    marks = "".join(mark for mark in MARKS if sum(mark in r.marks for r in readings) >= needed)
    verdicts: dict[str, str] = {}
    for offsets, verdict in (pair for reading in readings for pair in reading.verdicts.items()):
        # Readers may end one name at different places: "Acme", and "Acme Air".
        same = (
            any(v == verdict and _overlap(o, offsets) for o, v in r.verdicts.items())
            for r in readings
        )
        if sum(same) >= needed and (
            len(readings) == 1 or not any(_overlap(o, offsets) for o in verdicts)
        ):
            verdicts[offsets] = verdict
    return Answer(label, marks, verdicts)


def keep(readings: dict[Chosen, list[Answer]], target: Path) -> int:
    """Write a `.labels` file for each file of posts. Returns how many posts they hold."""
    answers = {post: answer for post, found in readings.items() if (answer := agreed(found))}
    for source, posts in groupby(sorted(answers), lambda post: post.file):
        name = re.sub(r"/(?:train|dev)\b|\.jsonl.*", "", source).split("/")[-1]
        labelled = ((digest(post.text), answers[post]) for post in posts)
        write_labels(target / f"{name}.labels", source, labelled)
    return len(answers)


def _with_offsets(answer: Answer, text: str) -> Answer:
    verdicts = {}
    for name, verdict in answer.verdicts.items():
        if not (spans := list(_spans(name, text))):
            raise ValueError(f"{name!r} is not in {text[:200]!r}")
        # The service finds whole words, so a name takes in the ending that is joined to it.
        whole = (s for s in spans if Terms.literal([text[slice(*s)]]).spans_in(readable(text)))
        if span := next(whole, None):
            verdicts["{}-{}".format(*span)] = verdict
    return answer._replace(verdicts=verdicts)


def _spans(name: str, text: str) -> Iterator[Span]:
    pattern = r"\s+".join(map(re.escape, name.split()))
    for form in (rf"(?<!\w){pattern}(?!\w)", pattern, rf"\w*{pattern}\w*"):
        yield from (found.span() for found in re.finditer(form, text, re.IGNORECASE))


def _overlap(first: str, second: str) -> bool:
    (start, end), (other_start, other_end) = (map(int, s.split("-")) for s in (first, second))
    return start < other_end and other_start < end
