"""The model that a run starts from."""

from pathlib import Path

import torch
from pydantic import ValidationError
from torch import Tensor

from moodstream.feeds.tags import TAG_HEADS
from moodstream.models.backbones.pretrained import TextBackbone
from moodstream.models.post.model import TEXT_ALONE, PostModel, for_words_alone
from moodstream.models.post.spec import TARGET_LABELS, Architecture, PostSpec, TagSpec
from moodstream.models.runtime.device import choose_dtype
from moodstream.models.spec import TextSpec
from moodstream.models.store.folder import read_spec
from moodstream.models.store.weights import apply_changes, read_weights
from moodstream.train.config import TrainingError
from moodstream.train.examples import Example
from moodstream.train.learner import layer_of
from moodstream.train.post.config import PostConfig
from moodstream.train.post.narrowing import narrow_into
from moodstream.train.post.scenes import embed_scenes, read_scenes


def build_model(
    config: PostConfig,
    init: Path | None,
    labels: list[str],
    examples: list[Example],
    device: torch.device,
) -> PostModel:
    """A new model, or `init`'s. Given both, `model` may add an image branch to `init`."""
    parent = read_spec(init, PostSpec) if init else None
    architecture = config.model or (parent.architecture if parent else None)
    assert architecture is not None
    parts = architecture.model_copy(deep=True)
    if parent and parts.text:  # `model` may leave out the heads that `init` has
        parts.tags = parent.architecture.tags | parts.tags
        parts.targets |= parent.architecture.targets
        parts.from_post |= parent.architecture.from_post
    if parent and labels != parent.labels:
        parts.gate = None  # its scenes are of the old classes
        parts.from_post = False
        if not any(example.images for example in examples):
            # Nothing could teach its image branch the new classes.
            parts.image, parts.shortcut = None, False
    if parts.gate and not parts.gate.scenes:
        parts.gate.scenes = read_scenes(config.scenes)
    _add_heads(parts, labels, examples)
    try:
        spec = PostSpec.model_validate({"labels": labels, "architecture": parts.model_dump()})
    except ValidationError as error:
        raise TrainingError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    if parts.text and parts.text.feed_forward and config.change_bits < 8:
        raise TrainingError("`change_bits` must be 8: a narrowed layer is all change")
    model = PostModel(spec, choose_dtype(device, config.precision))
    if init and parent:
        _inherit(model, parent, init, [example.text for example in examples if example.text])
    if model.gate and not (parent and _same_scenes(parts, parent.architecture)):
        model.gate.scenes.copy_(embed_scenes(spec.architecture))
    return model.to(device)


def _same_scenes(new: Architecture, old: Architecture) -> bool:
    return (new.gate and new.gate.scenes, new.image) == (old.gate and old.gate.scenes, old.image)


def _add_heads(parts: Architecture, labels: list[str], examples: list[Example]) -> None:
    """For each kind of label that the data has."""
    if parts.text is None:
        return
    if not parts.targets and any(example.targets for example in examples):
        parts.targets, parts.from_post = True, labels == TARGET_LABELS
    for name, tag in TAG_HEADS.items():
        if any(name in example.tags for example in examples):
            parts.tags.setdefault(name, TagSpec(classes=list(tag.classes)))


def _inherit(model: PostModel, parent: PostSpec, folder: Path, texts: list[str]) -> None:
    backbones = (spec.architecture.text for spec in (model.spec, parent))
    if len({text and (text.name, text.revision) for text in backbones}) > 1:
        raise TrainingError(f"`model.text` must be that of `init`: {parent.architecture.text}")
    stored, changes = read_weights(folder)
    if not _same_scenes(model.spec.architecture, parent.architecture):
        stored.pop("gate.scenes", None)
    if model.spec.labels != parent.labels:
        stored.pop("shortcut.weight", None)
    alone = for_words_alone(stored)
    if model.image is None:
        stored |= alone
    stored |= {TEXT_ALONE + name: value.clone() for name, value in alone.items()}
    # Classes are matched by name; a new one starts untrained.
    for name, fresh in model.mlfc.state_dict().items():
        if "classifier." in name:
            for at, label in enumerate(model.spec.labels):
                if label in parent.labels:
                    fresh[at] = stored[name][parent.labels.index(label)]
            stored[name] = fresh
    for name, fresh in model.own_tensors().items():
        if stored.get(name, fresh).shape != fresh.shape:
            raise TrainingError(f"`model` does not fit the weights of `init`, at {name}")
        fresh.copy_(stored.get(name, fresh))
    if model.text and parent.architecture.text:
        _inherit_text(model.text, parent.architecture.text, changes, texts)


def _inherit_text(
    text: TextBackbone, parent: TextSpec, changes: dict[str, Tensor], texts: list[str]
) -> None:
    changes = _of_kept_layers(changes, parent.layers, text.spec.layers)
    if text.spec.feed_forward == parent.feed_forward:
        apply_changes(text, changes)
        return
    if parent.feed_forward and not 0 < (text.spec.feed_forward or 0) < parent.feed_forward:
        raise TrainingError(
            f"`model.text.feed_forward` must be at most that of `init`: {parent.feed_forward}"
        )
    wide = TextBackbone(text.spec.model_copy(update={"feed_forward": parent.feed_forward}))
    apply_changes(wide, changes)
    narrow_into(text, wide, texts)


def _of_kept_layers(
    changes: dict[str, Tensor], old: list[int] | None, new: list[int] | None
) -> dict[str, Tensor]:
    """A student takes its parent's changes to the layers that it keeps, under their new numbers."""
    if new == old:
        return changes
    if new is None or (old and not {*new} <= {*old}):
        raise TrainingError(f"`model.text.layers` must be among those of `init`: {old}")
    kept = {}
    for name, change in changes.items():
        if (depth := layer_of(name)) < 0:
            kept[name] = change
        elif (origin := old[depth] if old else depth) in new:
            kept[name.replace(f".{depth}.", f".{new.index(origin)}.", 1)] = change
    return kept
