"""Decoding pictures side by side, within a bound on memory."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from PIL import Image

from moodstream.models.images.decoding import (
    LARGE_PIXELS,
    ImageError,
    decode_image,
    decoding_pixels,
)
from moodstream.stream.host.protocol import Picture

MOST_THREADS = 8


class PictureDecoder:
    """Large pictures take turns in one thread, which the others never wait for."""

    def __init__(self, size: int, max_pixels: int, cores: int, *, square: bool = True) -> None:
        self._size, self._max_pixels, self._square = size, max_pixels, square
        self._small, self._large = (
            ThreadPoolExecutor(min(cores, MOST_THREADS)),
            ThreadPoolExecutor(1),
        )

    def pixels(self, picture: Picture) -> int:
        try:
            return decoding_pixels(picture.file, self._max_pixels)
        except ImageError:
            return 0

    def decode(self, pictures: Sequence[Picture]) -> list[list[Image.Image] | str]:
        """Each picture's frames, or why it has none."""
        pools = (self._large if self.pixels(p) > LARGE_PIXELS else self._small for p in pictures)
        started = [pool.submit(self._frames, p) for pool, p in zip(pools, pictures, strict=True)]
        return [frames.result() for frames in started]

    def _frames(self, picture: Picture) -> list[Image.Image] | str:
        try:
            return decode_image(picture.file, self._size, self._max_pixels, self._square)
        except ImageError as error:
            return str(error)
