"""Examples as rows for the model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from moodstream.models.post.model import PostModel
from moodstream.models.post.rows import Inputs, inputs_of, windows_to_read
from moodstream.models.text.windows import Window
from moodstream.train.augmentation import back_translate
from moodstream.train.config import TrainingError
from moodstream.train.examples import Example, Splits
from moodstream.train.feature_cache import FeatureCache
from moodstream.train.post.config import PostConfig
from moodstream.train.post.features import Features
from moodstream.train.processes import Process


@dataclass(frozen=True)
class LabelledRow:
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


RowSets = dict[str, list[LabelledRow]]


def build_rows(
    config: PostConfig,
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
        places = {image: e.place for found in sets.values() for e in found for image in e.images}
        keys = features.images.cache(places, augmentation) if features.images else {}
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
) -> list[LabelledRow]:
    has_image = [bool(example.images and model.image) for example in examples]
    plain = other = _windows(model, [example.text for example in examples], has_image)
    if augmented:
        other = _windows(model, [e.back_translation or e.text for e in examples], has_image)
    rows = []
    for post, example in enumerate(examples):
        if not has_image[post] and not (example.text and model.text):
            lacking = "an image" if model.text is None else "`text`"
            raise TrainingError(
                f"{example.place}: this model needs {lacking}, and the post has none"
            )
        images = tuple(keys[image] for image in example.images) if has_image[post] else ()
        label = model.spec.labels.index(example.label)
        for at, window in enumerate(plain[post]):
            view = other[post][at] if at < len(other[post]) else window
            rows.append(LabelledRow(name, post, label, tuple(window), tuple(view), images))
    return rows


def _windows(
    model: PostModel, texts: list[str | None], has_image: list[bool]
) -> list[list[Window]]:
    if model.text is None:
        return [[()] for _ in texts]
    reader = model.text.reader
    return [
        windows_to_read(windows, reader.has_words(windows), image)
        for windows, image in zip(reader.windows([t or "" for t in texts]), has_image, strict=True)
    ]


def class_shares(
    rows: Sequence[LabelledRow], classes: int, per_class: int | None = None
) -> np.ndarray:
    """Each class's share of the rows that an epoch draws. An absent class counts as one row."""
    counts = np.bincount([row.label for row in rows], minlength=classes).clip(1, per_class)
    return counts / counts.sum()
