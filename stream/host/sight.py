"""What the post model gets from each picture: its regions, and the words in it."""

import threading
from collections.abc import Iterable, Sequence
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
REMEMBERED_BYTES = 8 * 1024 * 1024
# Pictures that are held at the size of a page at once, for each core.
PAGES_PER_CORE = 2


class Look(NamedTuple):
    regions: np.ndarray  # [frames, regions, width]
    words: str


Seen = dict[bytes, Look | str]  # by digest; a string says why a picture cannot be used


class Sight:
    """Several threads may call `see` at once."""

    def __init__(
        self, runtime: Runtime, size: int, reads: bool, max_pixels: int, cores: int, spread: Map
    ) -> None:
        """`spread` maps a function over the cores."""
        self._runtime, self._size, self._cores, self._spread = runtime, size, cores, spread
        self._letters = LetterReader() if reads else None
        self.decoder = PictureDecoder(
            PAGE_SIDE if reads else size, max_pixels, cores, square=not reads
        )
        self._remembered: LRUCache[bytes, Look] = LRUCache(
            REMEMBERED_BYTES, getsizeof=lambda look: look.regions.nbytes + len(look.words)
        )
        self._remembering = threading.Lock()

    def check(self) -> None:
        """So that OCR models which cannot load are the system's fault, and no post's."""
        if self._letters and self._letters.wanted:
            self._letters.message([Image.new("RGB", (32, 32))])

    def see(self, pictures: Iterable[Picture], pace: Pace) -> Seen:
        by_digest = {picture.digest: picture for picture in pictures}
        with self._remembering:
            seen: Seen = {k: self._remembered[k] for k in by_digest if k in self._remembered}
        new = [picture for key, picture in by_digest.items() if key not in seen]
        for turn in pace.turns(new, self._cores):
            squares: dict[bytes, list[np.ndarray]] = {}
            words: dict[bytes, str] = {}
            for start in range(0, len(turn), step := PAGES_PER_CORE * self._cores):
                with pace.stage("decode"):
                    pages = self._decode(turn[start : start + step], seen)
                    squares.update(
                        zip(pages, self._spread(self._squares, pages.values()), strict=True)
                    )
                if self._letters:
                    with pace.stage("image_text"):
                        words.update(zip(pages, pace.take(self._read, pages.values()), strict=True))
            with pace.stage("images"):
                frames = [frame for found in squares.values() for frame in found]
                regions = iter(pace.take(self._runtime.see, frames) if frames else ())
            for key, own in squares.items():
                look = seen[key] = Look(np.array([*islice(regions, len(own))]), words.get(key, ""))
                with self._remembering:
                    self._remembered[key] = look
        return seen

    def _decode(self, pictures: Sequence[Picture], seen: Seen) -> dict[bytes, list[Image.Image]]:
        """Failures go in `seen`."""
        digests = (picture.digest for picture in pictures)
        decoded = dict(zip(digests, self.decoder.decode(pictures), strict=True))
        seen |= {key: cause for key, cause in decoded.items() if isinstance(cause, str)}
        return {key: found for key, found in decoded.items() if isinstance(found, list)}

    def _squares(self, frames: list[Image.Image]) -> list[np.ndarray]:
        return [np.asarray(squared(frame, self._size)) for frame in frames]

    def _read(self, pages: Iterable[list[Image.Image]]) -> list[str]:
        assert self._letters is not None
        return list(self._spread(self._letters.message, pages))
