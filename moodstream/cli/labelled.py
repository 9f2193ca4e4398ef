"""A file's labels, beside what models make of its posts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import UNSET

from moodstream.cli.input_file import InputFile
from moodstream.cli.terminal import print_stderr
from moodstream.errors import StartupError
from moodstream.feeds.events import to_events
from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.posts import LabelledPost, Rejected, Target, parse_object
from moodstream.feeds.tags import TAG_FIELDS, TAG_HEADS
from moodstream.models.post.spec import TARGET_LABELS
from moodstream.records.results import Failure, Result
from moodstream.train.post.labels import label_of, tags_of, targets_of
from moodstream.train.scorecard import Case

FAULTS_NAMED = 10


class Labelled(NamedTuple):
    row: int
    post: LabelledPost
    label: str | None
    targets: tuple[tuple[str, str], ...]
    tags: dict[str, tuple[str, ...]]


class LabelledFile:
    def __init__(self, source: InputFile, options: FeedOptions, names: Mapping[str, str]) -> None:
        """`names` gives the class that a label of the file stands for."""
        self.posts: list[Labelled] = []
        self.left_out = Counter[str]()
        self._names = {label.strip().casefold(): name.strip() for label, name in names.items()}
        for entry in source.file.posts():
            try:
                if entry.fault:
                    raise entry.fault
                for event in to_events(parse_object(entry.record, options), options, LabelledPost):
                    if isinstance(event, Rejected):
                        self._reject(entry.number, event.message)
                    elif isinstance(event, LabelledPost):
                        self._add(entry.number, event)
            except Rejected as rejected:
                self._reject(entry.number, rejected.message)
        if not self.posts:
            fields = ", ".join(f"`{field}`" for field in ("label", *TAG_FIELDS))
            raise StartupError(
                f"no post has a {fields} or labelled `targets`; "
                "name your column with --column label=HEADER"
            )

    def check_classes(self, model: str, classes: list[str]) -> None:
        known = {name.casefold() for name in classes}
        unknown = {p.label: p.row for p in self.posts[::-1] if p.label and p.label not in known}
        if unknown:
            first = sorted(unknown, key=unknown.__getitem__)[:FAULTS_NAMED]
            found = ", ".join(f"{label[:40]!r} (row {unknown[label]})" for label in first)
            raise StartupError(
                f"{model} has the classes {', '.join(classes)}, and the file also has {found}. "
                "Say which class each label stands for with --label LABEL=CLASS"
            )

    def cases(self, outputs: list[list[Result | Failure]]) -> dict[str, list[Case]]:
        """By head, from each model's outputs. A case counts only if every model answers it."""
        cases = defaultdict(list)
        for given, *found in zip(self.posts, *outputs, strict=True):
            if failed := next((output for output in found if isinstance(output, Failure)), None):
                self._reject(given.row, failed.error.message)
                continue
            for head, case in self._cases(given, [r for r in found if isinstance(r, Result)]):
                cases[head].append(case)
        return cases

    def _cases(self, given: Labelled, results: list[Result]) -> Iterator[tuple[str, Case]]:
        place = given.row, given.post.id, given.post.text
        if given.label:
            answers = [{k.casefold(): p for k, p in r.probabilities.items()} for r in results]
            # A video's classes are its own model's.
            answers[0].setdefault(given.label, 0)
            yield "sentiment", Case(*place, given.label, answers)
        for term, label in given.targets:
            judged = [t for r in results for t in r.targets or () if t.term == term]
            if len(judged) < len(results) or any(t.label not in TARGET_LABELS for t in judged):
                self.left_out["targets that are not in their text, or not judged"] += 1
                continue
            answers = [{name: float(name == t.label) for name in TARGET_LABELS} for t in judged]
            yield "targets", Case(*place, label, answers, term, [t.score or 0 for t in judged])
        for head, holding in given.tags.items():
            found = [getattr(result, head) for result in results]
            if UNSET in found:
                self.left_out[f"{head} that a model does not judge"] += 1
                continue
            first = TAG_HEADS[head].classes[0]
            answers = [shares if isinstance(shares, dict) else {first: shares} for shares in found]
            yield head, Case(*place, set(holding), answers)

    def _add(self, row: int, post: LabelledPost) -> None:
        for target in post.targets or ():
            if isinstance(target, Target) and target.label is not None:
                target.label = self._class_of(str(target.label).strip())
        label = (found := label_of(post)) and self._class_of(found)
        others = targets_of(post), tags_of(post)
        if label is None and not any(others):
            self.left_out["posts without a label"] += 1
        else:
            self.posts.append(Labelled(row, post, label, *others))

    def _class_of(self, label: str) -> str:
        return self._names.get(label.casefold(), label).casefold()

    def _reject(self, row: int, cause: str) -> None:
        self.left_out["rejected posts"] += 1
        if self.left_out["rejected posts"] <= FAULTS_NAMED:
            print_stderr(f"row {row}: {cause}")
