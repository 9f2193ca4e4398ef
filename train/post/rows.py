"""Examples as rows for the model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from moodstream.feeds.terms import Terms
from moodstream.feeds.unicode import readable
from moodstream.models.post.gate import Gate
from moodstream.models.post.model import PostModel
from moodstream.models.post.rows import Inputs, inputs_of, windows_to_read
from moodstream.models.post.spec import TARGET_LABELS
from moodstream.models.text.tokens import Place, Tokenised
from moodstream.models.text.windows import MOST_WINDOWS, Window
from moodstream.train.augmentation import back_translate
from moodstream.train.config import TrainingError
from moodstream.train.examples import Example, Splits
from moodstream.train.feature_cache import FeatureCache
from moodstream.train.image_features import ImageFeatures
from moodstream.train.post.config import PostConfig
from moodstream.train.post.features import Features
from moodstream.train.post.image_text import with_image_text
from moodstream.train.processes import Process

CLEARLY_SHOWN = 0.75  # the scenes' probability of a feeling


@dataclass(frozen=True)
class LabelledRow:
    """One text window of a post, with the post's images and labels."""

    data_set: str
    post: int
    label: int | None
    window: Window
    translated_window: Window
    image_keys: tuple[list[bytes], ...]  # for each image: plain, then its augmented views
    # The post's names, each with its tokens at each place in this window, and its label.
    targets: tuple[tuple[list[slice], int], ...] = ()
    tags: dict[str, list[bool]] = field(default_factory=dict)
    twin: Window = ()
    shown: int | None = None  # a label for the picture alone, in place of the post's
    unnamed: int | None = None
    intensity: float | None = None
    number: int = 0  # of the window in its post

    @property
    def inputs(self) -> Inputs:
        return inputs_of(bool(self.window), bool(self.image_keys))


RowSets = dict[str, list[LabelledRow]]


def by_post(rows: Sequence[LabelledRow], most: int = MOST_WINDOWS) -> list[range]:
    """Where each post's windows are in `rows`. One with over `most` counts as several."""
    starts = [at for at, row in enumerate(rows) if row.number % most == 0]
    return [range(*pair) for pair in pairwise([*starts, len(rows)])]


def names_of(post: Sequence[LabelledRow]) -> Iterator[tuple[list[Place], int]]:
    """The places and the label of each name in these windows."""
    for name, (_, label) in enumerate(post[0].targets):
        parts = ((at, part) for at, row in enumerate(post) for part in row.targets[name][0])
        if places := [Place(*found) for found in parts]:
            yield places, label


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
            if config.image_text and model.image and model.text:
                examples = with_image_text(examples, cache, process)
            if augmentation and augmentation.back_translation and model.text:
                texts = [e.text for e in examples if e.text and not e.back_translation]
                made = back_translate(texts, augmentation.back_translation, cache, process)
                translated: dict[str | None, str] = dict(zip(texts, made, strict=True))
                examples = [
                    replace(e, back_translation=e.back_translation or translated.get(e.text))
                    for e in examples
                ]
            found = _rows_of(name, examples, model, keys, bool(augmentation))
            if (gate := model.gate) and (images := features.images):
                found = [replace(r, shown=_shown(examples[r.post], r, gate, images)) for r in found]
            rows[split][name] = found
            labelled = sum(len(example.targets) for example in examples)
            if (missed := labelled - sum(len(r.targets) for r in found if not r.number)) > 0:
                process.say(
                    f"{name}, {split}: {missed:,} of {labelled:,} targets are not in their texts"
                )
            if not found:
                raise TrainingError(
                    f"the data set {name!r} has no usable label in its {split} split"
                )
    return dict(rows)


def _shown(example: Example, row: LabelledRow, gate: Gate, images: ImageFeatures) -> int | None:
    """A lent picture shows a feeling only if its own post's label and the gate's scenes agree."""
    if example.lent_label is None:
        return None
    summaries = images.read([keys[0] for keys in row.image_keys])[:, 0]
    shares = gate.leads(summaries.to(gate.scenes.device)).mean(0).softmax(0).tolist()
    agreed = dict(zip(TARGET_LABELS, shares, strict=True))[example.lent_label] >= CLEARLY_SHOWN
    return TARGET_LABELS.index(example.lent_label if agreed else "neutral")


def _rows_of(
    name: str,
    examples: list[Example],
    model: PostModel,
    keys: dict[Path | bytes, list[bytes]],
    augmented: bool,
) -> list[LabelledRow]:
    texts = views = _tokenised(model, [e.text for e in examples], examples)
    if augmented:
        views = _tokenised(model, [e.back_translation or e.text for e in examples])
    twins = _tokenised(model, [example.twin for example in examples])
    rows = []
    for post, (example, text) in enumerate(zip(examples, texts, strict=True)):
        has_image = bool(example.images and model.image)
        if not has_image and not (example.text and model.text):
            lacking = "an image" if model.text is None else "`text`"
            raise TrainingError(
                f"{example.place}: this model needs {lacking}, and the post has none"
            )
        images = tuple(keys[image] for image in example.images) if has_image else ()
        label = None if example.label is None else model.spec.labels.index(example.label)
        windows, other = (
            windows_to_read(found.windows, found.has_words, has_image)
            for found in (text, views[post])
        )
        tags = _tags(model, example) if text.has_words else {}
        twin = twins[post].windows[0] if example.twin and len(windows) == 1 else ()
        named = [
            (places, TARGET_LABELS.index(verdict))
            for (_, verdict), places in zip(example.targets, text.targets, strict=False)
            if places
        ]
        if label is None and not (named or tags or example.unlabelled):
            continue
        shared = LabelledRow(
            name, post, label, (), (), images, tags=tags, twin=twin, intensity=example.intensity
        )
        if example.unnamed and len(windows) == 1 and model.spec.architecture.from_post:
            shared = replace(shared, unnamed=TARGET_LABELS.index(example.unnamed))
        for at, window in enumerate(windows):
            view = other[at] if at < len(other) else window
            here = tuple(([p.tokens for p in places if p.window == at], v) for places, v in named)
            rows.append(
                replace(shared, window=window, translated_window=view, targets=here, number=at)
            )
    return rows


def _tokenised(
    model: PostModel, texts: list[str | None], examples: Sequence[Example] = ()
) -> list[Tokenised]:
    if model.text is None:
        return [Tokenised([], False, [])] * len(texts)
    spans = []
    for example in examples:
        names = [name for name, _ in example.targets]
        found = Terms.literal(names).spans_in(readable(example.text or "")) if names else {}
        spans.append([found.get(name, []) for name in names])
    return model.text.reader.read([text or "" for text in texts], spans)


def _tags(model: PostModel, example: Example) -> dict[str, list[bool]]:
    heads = model.spec.architecture.tags
    return {
        name: [each in holding for each in heads[name].classes]
        for name, holding in example.tags.items()
        if name in heads
    }


def class_shares(labels: Sequence[int], classes: int, per_class: int | None = None) -> np.ndarray:
    """Each class's share of the labels that an epoch draws. An absent class counts as one."""
    counts = np.bincount(np.array(labels, int), minlength=classes).clip(1, per_class)
    return counts / counts.sum()
