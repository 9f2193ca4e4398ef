"""Reading and checking every data set of a run, before any training starts."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from moodstream.feeds.events import to_events
from moodstream.feeds.files.entries import Entry, FileError
from moodstream.feeds.files.reader import PostFile
from moodstream.feeds.limits import FeedOptions, Limits
from moodstream.feeds.media import MediaError, read_inline
from moodstream.feeds.posts import LabelledPost, Medium, Rejected, parse_object
from moodstream.models.post.spec import TARGET_LABELS
from moodstream.train.config import TrainingError, raise_faults
from moodstream.train.examples import SPLITS, Example, Splits
from moodstream.train.label_files import NEUTRAL_WITHIN, mmsa_rows
from moodstream.train.labelling.files import any_of, joined_to_posts, label_files
from moodstream.train.post import derived
from moodstream.train.post.config import DataSet, PostConfig
from moodstream.train.post.identity import identity_frames, identity_twins
from moodstream.train.post.labels import label_of, peer_of, tags_of, targets_of
from moodstream.train.post.mvsa import read_mvsa
from moodstream.train.post.names import (
    among_facts,
    joined,
    label_from_targets,
    renamed,
    with_other_names,
)
from moodstream.train.post.respelling import rated, respelled
from moodstream.train.sampling import at_most

# Not the run's seed: runs with different seeds must share their splits to be compared.
SPLIT_SEED = 0
# These make as many examples as are asked for.
_MAKERS = {
    "renamed": renamed,
    "joined": joined,
    "among_facts": among_facts,
    "identity_twins": identity_twins,
    "identity_frames": identity_frames,
    "rated": rated,
    "respelled": respelled,
}


def load_data(config: PostConfig, labels: list[str] | None) -> tuple[dict[str, Splits], list[str]]:
    """Return each data set's splits, and the labels: those given, else those in training."""
    faults: list[str] = []
    data = {name: _read_splits(spec, config, faults) for name, spec in config.data.items()}
    given = (e.label for splits in data.values() for e in splits.get("train", ()))
    found = {label.casefold(): label for label in given if label}
    labels = labels or sorted(found.values()) or TARGET_LABELS
    data = {name: _match_labels(splits, labels, faults) for name, splits in data.items()}
    raise_faults(faults)
    if len(labels) < 2:
        raise TrainingError(f"training needs two classes or more; the data has {labels}")
    # Among verdicts on names, as in corrections, a few posts' labels need not cover every class.
    names = any(e.targets for splits in data.values() for e in splits.get("train", ()))
    if found and not names and (empty := [x for x in labels if x.casefold() not in found]):
        raise TrainingError(
            f"no training post has the label {', '.join(map(repr, empty))}. Add some, or leave "
            f"the class out with labels=[{','.join(x for x in labels if x not in empty)}]"
        )
    epochs = sum(stage.epochs for stage in config.stages.values())
    made: dict[str, Splits] = {}
    # Lenders first: only the pictures that they keep are lent, and so need features.
    for name, spec in sorted(config.data.items(), key=lambda item: item[1].pictures is not None):
        made[name] = _derive(name, spec, data, made.get(spec.pictures or ""), epochs)
    return {name: made[name] for name in config.data}, labels


def read_labelled(
    path: Path,
    faults: list[str],
    columns: dict[str, str] | None = None,
    *,
    texts_only: bool = False,
    **layout: Any,
) -> list[Example]:
    """`layout`: the `records`, `encoding` and `sheet` of a `PostFile`."""
    examples: list[Example] = []
    options = FeedOptions()
    try:
        with path.open("rb") as file:
            for entry in PostFile(file, str(path), options, None, columns, **layout).posts():
                place = f"{path}:{entry.number}"
                try:
                    examples += _examples(entry, place, path.parent, options, texts_only)
                except (Rejected, MediaError) as error:
                    faults.append(f"{place}: {error}")
    except FileError as error:
        message = re.sub(r"--column (\w+)=", r"data.NAME.columns.\1=", str(error))
        message = re.sub(r"--(records|encoding|sheet) ", r"data.NAME.\1=", message)
        raise TrainingError(message) from None
    return examples


def _examples(
    entry: Entry, place: str, folder: Path, options: FeedOptions, texts_only: bool
) -> Iterator[Example]:
    if entry.fault:
        raise entry.fault
    for post in to_events(parse_object(entry.record, options), options, LabelledPost):
        if isinstance(post, Rejected):
            raise post
        if isinstance(post, LabelledPost) and texts_only:
            yield from [Example(place, None, post.text, unlabelled=True)] if post.text else ()
        elif isinstance(post, LabelledPost):
            images = tuple(_find_image(medium, folder, options) for medium in post.images or ())
            label, others = label_of(post), (targets_of(post), tags_of(post))
            if label is None and not any(others):
                raise Rejected("invalid_field", "the post has no `label`")
            yield Example(place, label, post.text, images, post.back_translation, *others)
            if peer := peer_of(post):
                yield Example(place, label_of(peer), peer.text, targets=targets_of(peer))


def _find_image(medium: Medium, folder: Path, limits: Limits) -> Path | bytes:
    if medium.data is not None:
        return read_inline(medium.data, limits.max_image_bytes)
    if medium.path is None:
        raise MediaError("training reads images by `path` or `data`; download this `url` first")
    if not (file := folder / medium.path).is_file():
        raise MediaError(f"the image {medium.path!r} is missing")
    return file


def _read_splits(spec: DataSet, config: PostConfig, faults: list[str]) -> Splits:
    def read(file: Path | list[Path]) -> list[Example]:
        if isinstance(file, list):
            return [example for each in file for example in read(each)]
        if files := label_files(file):
            return [e for each in files for e in joined_to_posts(each, config.data_dir)]
        layout = {"records": spec.records, "encoding": spec.encoding, "sheet": spec.sheet}
        return read_labelled(file, faults, spec.columns, texts_only=spec.unlabelled, **layout)

    splits: Splits = {}
    with_test = config.score_test
    try:
        if spec.mvsa is not None:
            rest, splits["test"] = _hold_out(read_mvsa(spec.mvsa, faults), 1 / 10)
            splits["train"], splits["dev"] = _hold_out(rest, 1 / 9)
        if spec.mmsa is not None:
            splits = _transcripts(spec.mmsa, faults)
        if spec.train is not None:
            splits["train"] = read(spec.train)
            if spec.dev is not None:
                splits["dev"] = read(spec.dev)
            elif not spec.unlabelled:
                splits["train"], splits["dev"] = _hold_out(splits["train"], spec.dev_share)
        if spec.test is not None and with_test:
            splits["test"] = read(spec.test)
    except OSError as error:
        raise TrainingError(f"{error.filename}: {error.strerror}") from None
    return {split: found for split, found in splits.items() if with_test or split != "test"}


def _transcripts(file: Path, faults: list[str]) -> Splits:
    splits = defaultdict(list)
    for place, split, value, row in mmsa_rows(file, faults, needs_text=True):
        label = TARGET_LABELS[1 + (value >= NEUTRAL_WITHIN) - (value <= -NEUTRAL_WITHIN)]
        splits[split].append(Example(place, label, row["text"].lower(), intensity=value))
    return dict(splits)


def _hold_out(examples: list[Example], share: float) -> tuple[list[Example], list[Example]]:
    """Split each class at random. Copies of a post stay on one side."""
    by_label: dict[str, dict[object, list[Example]]] = defaultdict(lambda: defaultdict(list))
    for example in examples:
        by_label[(example.label or "").casefold()][example.text, example.images].append(example)
    kept, held, rng = [], [], random.Random(SPLIT_SEED)
    for _, posts in sorted(by_label.items()):
        groups = rng.sample(list(posts.values()), len(posts))
        count = min(max(round(len(groups) * share), 1), len(groups) - 1)
        held += [group[0] for group in groups[:count]]
        kept += [example for group in groups[count:] for example in group]
    return kept, held


def _match_labels(splits: Splits, labels: list[str], faults: list[str]) -> Splits:
    known = {label.casefold(): label for label in labels}
    unknown = [
        e for found in splits.values() for e in found if e.label and e.label.casefold() not in known
    ]
    for label, count in Counter(example.label for example in unknown).items():
        place = next(example.place for example in unknown if example.label == label)
        faults.append(
            f"{place}: unknown label {label!r} ({count} posts). The classes are {labels}; "
            "set others with labels=[...]"
        )
    return {
        split: [
            replace(e, label=known.get(e.label.casefold(), e.label)) if e.label else e
            for e in found
        ]
        for split, found in splits.items()
    }


def _derive(
    name: str, spec: DataSet, data: dict[str, Splits], lent: Splits | None, epochs: int
) -> Splits:
    splits, origins = {}, [data[source] for source in spec.sources or [name]]
    for split in (split for split in SPLITS if any(split in found for found in origins)):
        rng = random.Random(f"{SPLIT_SEED}{name}{split}")
        examples = [example for found in origins for example in found.get(split, ())]
        if spec.without:
            unwanted = any_of(spec.without)
            examples = [e for e in examples if not unwanted.search(e.text or "")]
        limit = spec.dev_limit if split == "dev" and spec.dev_limit else spec.limit
        if split == "train" and spec.per_epoch:
            limit = limit or spec.per_epoch * epochs  # no more would ever be drawn
        if spec.derive in _MAKERS:
            examples = _MAKERS[spec.derive](examples, limit or len(examples), rng)
        examples = at_most(limit, examples, rng)
        if spec.derive == "images_only":
            examples = derived.images_only(examples)
        elif spec.derive == "with_emoji":
            examples = derived.with_emoji(examples, rng)
        elif spec.derive == "label_from_targets":
            examples = label_from_targets(examples)
        elif spec.pictures is not None:
            lender = (lent or data[spec.pictures]).get(split, [])
            share = spec.neutral_share if split == "train" else 1
            examples = derived.with_pictures(examples, lender, share, rng)
            if split == "train" and spec.short_share:
                examples = derived.shortened(examples, spec.short_share, rng)
        if split == "train" and spec.renamed_share:
            share = spec.renamed_share
            examples = [with_other_names(e, rng) if rng.random() < share else e for e in examples]
        if not examples:
            raise TrainingError(f"the data set {name!r} has no posts for its {split} split")
        splits[split] = examples
    return splits
