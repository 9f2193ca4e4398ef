"""Backbone outputs for training: computed once and cached while a backbone is frozen."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from models.batching import batches_by_length
from models.device import autocast
from models.images import ImageError, decode_image
from models.mlfc import Tokens
from models.post_model import PostModel
from train.augmentation import rand_augment
from train.config import Augmentation
from train.datasets import raise_faults
from train.examples import Example, image_bytes
from train.feature_cache import FeatureCache, as_bytes, cache_key, fingerprint
from train.processes import Process

Window = tuple[int, ...]
IMAGES_AT_ONCE = 32


class Features:
    def __init__(self, model: PostModel, cache: FeatureCache, process: Process) -> None:
        self._model, self._cache, self._process = model, cache, process
        self._frozen_text: str | None = None
        self._image_backbone = model.image and (fingerprint(model.image), model.image.spec)

    def cache_images(
        self, examples: Iterable[Example], augmentation: Augmentation | None
    ) -> dict[Path | bytes, list[bytes]]:
        """Return each image's cache keys: the plain image, then its augmented views."""
        if self._model.image is None:
            return {}
        size = self._model.image.spec.size
        places = {image: example.place for example in examples for image in example.images}
        keys = {image: self._image_keys(image, augmentation) for image in places}
        mine = self._process.share(list(places))
        todo = [image for image in mine if not all(key in self._cache for key in keys[image])]

        faults = []
        for image in self._process.progress(todo, "Checking images"):
            try:
                decode_image(image_bytes(image), size)
            except ImageError as error:
                faults.append(f"{places[image]}: {error}")
        raise_faults(self._process.gather(faults))

        for start in self._process.progress(range(0, len(todo), IMAGES_AT_ONCE), "Image features"):
            views = {}
            for image in todo[start : start + IMAGES_AT_ONCE]:
                plain, *augmented = keys[image]
                frames = decode_image(image_bytes(image), size)
                views[plain] = frames
                for key in augmented:
                    assert augmentation is not None
                    views[key] = rand_augment(frames, augmentation, int.from_bytes(key[:4]))
            if views := {key: view for key, view in views.items() if key not in self._cache}:
                found = self._model.read_images([f for view in views.values() for f in view])
                parts = found.split([len(view) for view in views.values()])
                self._cache.update(zip(views, map(as_bytes, parts), strict=True))
        self._process.wait_for_all()
        return keys

    def _image_keys(self, image: Path | bytes, augmentation: Augmentation | None) -> list[bytes]:
        plain = cache_key(self._image_backbone, hashlib.sha256(image_bytes(image)).digest())
        if augmentation is None:
            return [plain]
        recipe = (plain, augmentation.operations, augmentation.magnitude)
        return [plain, *(cache_key(*recipe, view) for view in range(augmentation.image_views))]

    def images(self, keys: Sequence[bytes]) -> Tensor | None:
        """One post's features, [images, regions, features]."""
        if not keys or (backbone := self._model.image) is None:
            return None
        shape = (-1, backbone.spec.tokens, backbone.features)
        return torch.cat([self._cache.tensor(key, *shape) for key in keys])

    @torch.no_grad()
    def freeze_text(self, windows: Iterable[Window]) -> None:
        """Cache these windows' features; `text` then reads the cache, until `thaw_text`."""
        model = self._model
        if model.text is None:
            return
        self._frozen_text = f"{fingerprint(model.text.eval())} {model.dtype}"
        mine = self._process.share(sorted(set(windows) - {()}))
        todo = [window for window in mine if self._text_key(window) not in self._cache]
        batches = list(batches_by_length([len(window) for window in todo], model.token_budget))
        for length, indices in self._process.progress(batches, "Text features"):
            batch = [todo[index] for index in indices]
            with autocast(model.device, model.dtype):
                found = model.text(batch, length).values
            self._cache.update(
                (self._text_key(window), as_bytes(values[: len(window)]))
                for window, values in zip(batch, found, strict=True)
            )
        self._process.wait_for_all()

    def thaw_text(self) -> None:
        self._frozen_text = None

    def text(self, windows: Sequence[Window]) -> Tokens | None:
        backbone, device = self._model.text, self._model.device
        if backbone is None or not any(windows):
            return None
        if self._frozen_text is None:
            return backbone(windows)
        width = backbone.features
        values = pad_sequence(
            [
                self._cache.tensor(self._text_key(window), -1, width)
                if window
                else torch.zeros(0, width)
                for window in windows
            ],
            batch_first=True,
        )
        mask = torch.arange(values.shape[1]) < torch.tensor([len(w) for w in windows])[:, None]
        return Tokens(values.to(device), mask.to(device))

    def _text_key(self, window: Window) -> bytes:
        return cache_key(self._frozen_text, window)
