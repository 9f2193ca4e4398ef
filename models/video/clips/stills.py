"""A clip's frames as picture files, upright and large enough to read."""

import io

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from moodstream.models.images.decoding import within

MOST_PIXELS = 1280 * 720
# A codec's noise changes no cell of such a grid by this many of 255 tones. A new letter does.
GRID = 96
UNCHANGED_TONES = 8


class Stills:
    """A frame that looks like the last gives the same bytes, so that it is looked at once."""

    def __init__(self, pixel_shape: float) -> None:
        """`pixel_shape`: width over height, which is not 1 in broadcast and DVD formats."""
        self._stretch, self._file = min(max(pixel_shape, 0.25), 4), b""
        # Its own: the one that PyAV keeps for each thread hangs a process that forks.
        self._scaler = VideoReformatter()
        self._cells = np.full((GRID, GRID, 3), np.inf)

    def of(self, frame: av.VideoFrame) -> bytes:
        shape = max(round(frame.width * self._stretch), 1), frame.height
        width, height = within(shape, MOST_PIXELS)
        scaled = self._scaler.reformat(frame, width, height, "rgb24", interpolation="AREA")
        image = Image.fromarray(scaled.to_ndarray())
        image = image.rotate(frame.rotation, Image.Resampling.BICUBIC, expand=True)
        cells = np.asarray(image.resize((GRID, GRID), Image.Resampling.BOX), float)
        if np.abs(cells - self._cells).max() >= UNCHANGED_TONES:
            image.save(file := io.BytesIO(), "JPEG", quality=95, subsampling=0)
            self._file, self._cells = file.getvalue(), cells
        return self._file
