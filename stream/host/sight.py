"""What the post model gets from each picture: the words in it, and its regions."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from PIL import Image

from moodstream.models.images.decoding import squared
from moodstream.models.images.lettering import PAGE_SIDE, LetterReader
from moodstream.models.runtime.batching import Map
from moodstream.models.runtime.choice import Runtime
from moodstream.stream.host.pace import Pace
from moodstream.stream.host.pictures import PictureDecoder
from moodstream.stream.host.protocol import Picture

# One picture often comes with many texts, and it costs as much as twenty of them.
REMEMBERED_BYTES = 16 * 1024 * 1024
# Pictures that are held at the size of a page at once, for each core.
PAGES_PER_CORE = 2


class Unseen(NamedTuple):
    words: str
    pixels: np.ndarray  # [frames, size, size, 3] in bytes


class Seen(NamedTuple):
    words: str
    regions: np.ndarray  # [frames, regions, width]


Look = Unseen | Seen
Looks = dict[bytes, Look | str]  # by digest; a string says why a picture cannot be used


class Sight:
    """Several threads may call it at once."""

    def __init__(
        self, runtime: Runtime, size: int, reads: bool, max_pixels: int, cores: int, spread: Map
    ) -> None:
        """`spread` maps a function over the cores."""
        self._runtime, self._size, self._cores, self._spread = runtime, size, cores, spread
        self._letters = LetterReader() if reads else None
        self.decoder = PictureDecoder(
            PAGE_SIDE if reads else size, max_pixels, cores, square=not reads
        )
        self._remembered: LRUCache[bytes, Look] = LRUCache(REMEMBERED_BYTES, getsizeof=_size)
        self._remembering = threading.Lock()

    def check(self) -> None:
        """So that OCR models which cannot load are the system's fault, and no post's."""
        if self._letters and self._letters.wanted:
            self._letters.message([Image.new("RGB", (32, 32))])

    def read(self, pictures: Iterable[Picture], pace: Pace) -> Looks:
        """All that comes before the image backbone."""
        by_digest = {picture.digest: picture for picture in pictures}
        with self._remembering:
            looks: Looks = {k: self._remembered[k] for k in by_digest if k in self._remembered}
        new = [picture for key, picture in by_digest.items() if key not in looks]
        for turn in pace.turns(new, self._cores):
            for start in range(0, len(turn), step := PAGES_PER_CORE * self._cores):
                with pace.stage("decode"):
                    pages = self._decode(turn[start : start + step], looks)
                    squares = list(self._spread(self._squares, pages.values()))
                words = [""] * len(pages)
                if self._letters:
                    with pace.stage("image_text"):
                        words = pace.take(self._read, pages.values())
                unseen = dict(zip(pages, map(Unseen, words, squares), strict=True))
                self._remember(unseen)
                looks |= unseen
        return looks

    def regions(self, looks: Mapping[bytes, Look], pace: Pace) -> dict[bytes, np.ndarray]:
        """By digest, each [frames, regions, width]."""
        regions = {key: look.regions for key, look in looks.items() if isinstance(look, Seen)}
        unseen = [(key, look) for key, look in looks.items() if isinstance(look, Unseen)]
        for turn in pace.turns(unseen, self._cores):
            with pace.stage("images"):
                frames = [frame for _, look in turn for frame in look.pixels]
                found = iter(pace.take(self._runtime.see, frames))
            for key, look in turn:
                regions[key] = np.array([*islice(found, len(look.pixels))])
                self._remember({key: Seen(look.words, regions[key])})
        return regions

    def _remember(self, looks: Mapping[bytes, Look]) -> None:
        with self._remembering:
            self._remembered.update(looks)

    def _decode(self, pictures: Sequence[Picture], looks: Looks) -> dict[bytes, list[Image.Image]]:
        """Failures go in `looks`."""
        digests = (picture.digest for picture in pictures)
        decoded = dict(zip(digests, self.decoder.decode(pictures), strict=True))
        looks |= {key: cause for key, cause in decoded.items() if isinstance(cause, str)}
        return {key: found for key, found in decoded.items() if isinstance(found, list)}

    def _squares(self, frames: list[Image.Image]) -> np.ndarray:
        return np.stack([np.asarray(squared(frame, self._size)) for frame in frames])

    def _read(self, pages: Iterable[list[Image.Image]]) -> list[str]:
        assert self._letters is not None
        return list(self._spread(self._letters.message, pages))


def _size(look: Look) -> int:
    words, frames = look
    return len(words) + frames.nbytes
