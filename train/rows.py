"""Examples as rows for the model, and the batches of an epoch."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from models.post_model import PostModel, inputs_of
from models.spec import Inputs
from train.augmentation import back_translate
from train.config import Config, DataSet, TrainingError
from train.examples import Example, Splits
from train.feature_cache import FeatureCache
from train.features import Features, Window
from train.processes import Process

# Rows are sorted by length within this many batches: little padding, yet a new mix each epoch.
BATCHES_SORTED_TOGETHER = 32


@dataclass(frozen=True)
class Row:
    """One text window of a post, with the post's images and label."""

    data_set: str
    post: int
    label: int
    window: Window
    translated_window: Window
    image_keys: tuple[list[bytes], ...]  # for each image: plain, then its augmented views

    @property
    def inputs(self) -> Inputs:
        return inputs_of(bool(self.window), bool(self.image_keys))


RowSets = dict[str, list[Row]]


def build_rows(
    config: Config,
    data: dict[str, Splits],
    model: PostModel,
    features: Features,
    cache: FeatureCache,
    process: Process,
) -> dict[str, RowSets]:
    """Return rows by split, then by data set."""
    rows: dict[str, RowSets] = defaultdict(dict)
    # Train comes last, so that a damaged dev image is found before the longest wait.
    for split in ("test", "dev", "train"):
        sets = {name: splits[split] for name, splits in data.items() if split in splits}
        augmentation = config.augment if split == "train" else None
        keys = features.cache_images((e for found in sets.values() for e in found), augmentation)
        for name, examples in sets.items():
            if augmentation and augmentation.back_translation and model.text:
                texts = [e.text for e in examples if e.text and not e.back_translation]
                made = back_translate(texts, augmentation.back_translation, cache, process)
                translated: dict[str | None, str] = dict(zip(texts, made, strict=True))
                examples = [
                    replace(e, back_translation=e.back_translation or translated.get(e.text))
                    for e in examples
                ]
            rows[split][name] = _rows_of(name, examples, model, keys, augmented=bool(augmentation))
    return dict(rows)


def _rows_of(
    name: str,
    examples: list[Example],
    model: PostModel,
    keys: dict[Path | bytes, list[bytes]],
    augmented: bool,
) -> list[Row]:
    has_image = [bool(example.images and model.image) for example in examples]
    plain = other = model.read_texts([example.text for example in examples], has_image)
    if augmented:
        other = model.read_texts([e.back_translation or e.text for e in examples], has_image)
    rows = []
    for post, example in enumerate(examples):
        if not has_image[post] and not (example.text and model.text):
            lacking = "an image" if model.text is None else "`text`"
            raise TrainingError(
                f"{example.place}: this model needs {lacking}, and the post has none"
            )
        images = tuple(keys[image] for image in example.images) if has_image[post] else ()
        label = model.spec.labels.index(example.label)
        for at, window in enumerate(plain[post] or [[]]):
            view = other[post][at] if at < len(other[post]) else window
            rows.append(Row(name, post, label, tuple(window), tuple(view), images))
    return rows


def class_shares(rows: Sequence[Row], classes: int, per_class: int | None = None) -> np.ndarray:
    """Each class's share of the rows that an epoch draws. An absent class counts as one row."""
    counts = np.bincount([row.label for row in rows], minlength=classes).clip(1, per_class)
    return counts / counts.sum()


def epoch_batches(
    rows: RowSets, specs: dict[str, DataSet], batch_size: int, seed: int, epoch: int
) -> list[list[Row]]:
    drawn = []
    for name, found in rows.items():
        for label in sorted({row.label for row in found}):
            pool = [row for row in found if row.label == label]
            count = min(specs[name].per_class or len(pool), len(pool))
            # One fixed order, entered further on each epoch, so that every row gets its turn.
            random.Random(f"{seed} {name}").shuffle(pool)
            drawn += [pool[at % len(pool)] for at in range(epoch * count, (epoch + 1) * count)]
    rng = random.Random(f"{seed} {epoch}")
    rng.shuffle(drawn)
    span = batch_size * BATCHES_SORTED_TOGETHER
    ordered = [
        row for start in range(0, len(drawn), span) for row in by_shape(drawn[start : start + span])
    ]
    batches = [ordered[start : start + batch_size] for start in range(0, len(drawn), batch_size)]
    rng.shuffle(batches)
    return batches


def by_shape(rows: Sequence[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: max(len(row.window), len(row.translated_window)))
