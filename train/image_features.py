"""The frozen image backbone's outputs, computed once and cached."""

import hashlib
import zlib
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from moodstream.models.backbones.pretrained import ImageBackbone
from moodstream.models.images.decoding import ImageError, decode_image
from moodstream.train.augmentation import rand_augment
from moodstream.train.config import raise_faults
from moodstream.train.examples import image_bytes
from moodstream.train.feature_cache import FeatureCache, as_bytes, cache_key, fingerprint
from moodstream.train.post.config import Augmentation
from moodstream.train.processes import Process

IMAGES_AT_ONCE = 32


class ImageFeatures:
    def __init__(self, backbone: ImageBackbone, cache: FeatureCache, process: Process) -> None:
        self._backbone, self._cache, self._process = backbone, cache, process
        self._identity = (fingerprint(backbone), backbone.spec)

    def cache(
        self, places: dict[Path | bytes, str], augmentation: Augmentation | None
    ) -> dict[Path | bytes, list[bytes]]:
        """Return each image's keys: the plain image, then its augmented views.

        `places` says where each image is named, for messages.
        """
        size = self._backbone.spec.size
        keys = {image: self._keys(image, augmentation) for image in places}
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
                frames = decode_image(data := image_bytes(image), size)
                views[plain] = frames
                for view, key in enumerate(augmented):
                    assert augmentation is not None
                    views[key] = rand_augment(frames, augmentation, _seed(data, view))
            if views := {key: view for key, view in views.items() if key not in self._cache}:
                found = self._backbone.read([f for view in views.values() for f in view])
                parts = found.split([len(view) for view in views.values()])
                self._cache.update(zip(views, map(as_bytes, parts), strict=True))
        self._process.wait_for_all()
        return keys

    def _keys(self, image: Path | bytes, augmentation: Augmentation | None) -> list[bytes]:
        plain = cache_key(self._identity, hashlib.sha256(data := image_bytes(image)).digest())
        if augmentation is None:
            return [plain]
        recipe = (plain, augmentation.operations, augmentation.magnitude)
        seeds = (_seed(data, view) for view in range(augmentation.image_views))
        return [plain, *(cache_key(*recipe, seed) for seed in seeds)]

    def read(self, keys: Sequence[bytes]) -> Tensor:
        """[images, regions, features]"""
        shape = (-1, self._backbone.spec.tokens, self._backbone.features)
        return torch.cat([self._cache.tensor(key, *shape) for key in keys])


def _seed(image: bytes, view: int) -> int:
    """Of the picture alone, so that a run gives the same model wherever its files lie."""
    return zlib.crc32(image, view)
