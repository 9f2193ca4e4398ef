"""What the post model gets from each picture: the words in it, and its regions."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from PIL import Image

from moodstream.models.images.decoding import squared
from moodstream.models.images.image_text import PAGE_SIDE, Message, OcrReader
from moodstream.models.runtime.batching import Map
from moodstream.models.runtime.choice import Runtime
from moodstream.stream.host.pictures import PictureDecoder
from moodstream.stream.host.protocol import Picture
from moodstream.stream.host.time_slicer import TimeSlicer

# One picture often comes with many texts, and it costs as much as twenty of them.
REMEMBERED_BYTES = 16 * 1024 * 1024
# Pictures that are held at the size of a page at once, for each core.
PAGES_PER_CORE = 2


class PendingImage(NamedTuple):
    words: Message
    pixels: np.ndarray  # [frames, size, size, 3] in bytes


class EncodedImage(NamedTuple):
    words: Message
    regions: np.ndarray  # [frames, regions, width]


ImageFeatures = PendingImage | EncodedImage
FeaturesByDigest = dict[
    bytes, ImageFeatures | str
]  # by digest; a string says why a picture cannot be used


class ImageFeatureCache:
    """Several threads may call it at once."""

    def __init__(
        self, runtime: Runtime, size: int, reads: bool, max_pixels: int, cores: int, spread: Map
    ) -> None:
        """`spread` maps a function over the cores."""
        self._runtime, self._size, self._cores, self._spread = runtime, size, cores, spread
        self._ocr = OcrReader() if reads else None
        self.decoder = PictureDecoder(
            PAGE_SIDE if reads else size, max_pixels, cores, square=not reads
        )
        self._remembered: LRUCache[bytes, ImageFeatures] = LRUCache(
            REMEMBERED_BYTES, getsizeof=_size
        )
        self._remembering = threading.Lock()

    def check(self) -> None:
        """So that OCR models which cannot load are the system's fault, and no post's."""
        if self._ocr and self._ocr.wanted:
            self._ocr.message([Image.new("RGB", (32, 32))])

    def read(self, pictures: Iterable[Picture], slicer: TimeSlicer) -> FeaturesByDigest:
        """All that comes before the image backbone."""
        by_digest = {picture.digest: picture for picture in pictures}
        with self._remembering:
            features: FeaturesByDigest = {
                k: self._remembered[k] for k in by_digest if k in self._remembered
            }
        new = [picture for key, picture in by_digest.items() if key not in features]
        for turn in slicer.turns(new, self._cores):
            for start in range(0, len(turn), step := PAGES_PER_CORE * self._cores):
                with slicer.stage("decode"):
                    pages = self._decode(turn[start : start + step], features)
                    squares = list(self._spread(self._squares, pages.values()))
                words = [Message()] * len(pages)
                if self._ocr:
                    with slicer.stage("image_text"):
                        words = slicer.take(self._read, pages.values())
                pending = dict(zip(pages, map(PendingImage, words, squares), strict=True))
                self._remember(pending)
                features |= pending
        return features

    def regions(
        self, features: Mapping[bytes, ImageFeatures], slicer: TimeSlicer
    ) -> dict[bytes, np.ndarray]:
        """By digest, each [frames, regions, width]."""
        regions = {
            key: image.regions for key, image in features.items() if isinstance(image, EncodedImage)
        }
        pending = [
            (key, image) for key, image in features.items() if isinstance(image, PendingImage)
        ]
        for turn in slicer.turns(pending, self._cores):
            with slicer.stage("images"):
                frames = [frame for _, image in turn for frame in image.pixels]
                found = iter(slicer.take(self._runtime.see, frames))
            for key, image in turn:
                regions[key] = np.array([*islice(found, len(image.pixels))])
                self._remember({key: EncodedImage(image.words, regions[key])})
        return regions

    def _remember(self, features: Mapping[bytes, ImageFeatures]) -> None:
        with self._remembering:
            self._remembered.update(features)

    def _decode(
        self, pictures: Sequence[Picture], features: FeaturesByDigest
    ) -> dict[bytes, list[Image.Image]]:
        """Failures go in `features`."""
        digests = (picture.digest for picture in pictures)
        decoded = dict(zip(digests, self.decoder.decode(pictures), strict=True))
        features |= {key: cause for key, cause in decoded.items() if isinstance(cause, str)}
        return {key: found for key, found in decoded.items() if isinstance(found, list)}

    def _squares(self, frames: list[Image.Image]) -> np.ndarray:
        return np.stack([np.asarray(squared(frame, self._size)) for frame in frames])

    def _read(self, pages: Iterable[list[Image.Image]]) -> list[Message]:
        assert self._ocr is not None
        return list(self._spread(self._ocr.message, pages))


def _size(image: ImageFeatures) -> int:
    words, frames = image
    return len(words.text) + frames.nbytes
