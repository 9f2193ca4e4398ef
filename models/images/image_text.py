"""Reading the text in a picture, with a bound on the work."""

import math
import re
import threading
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from moodstream.models.images.decoding import within
from moodstream.models.images.passages import Line, is_passage, message_of

if TYPE_CHECKING:
    from moodstream.models.images.ocr import Ocr, Recognised

# Pictures are read at up to the square of this many pixels, which keeps a desktop's print legible.
PAGE_SIDE = 1600
# Every picture gets a glance. One with small print gets a closer look, at up to this many pixels.
GLANCE_PIXELS = 320**2
CLOSEST_PIXELS = 1024**2
# A screen or a page may hold small print alone, which a glance at less than this would miss.
SCREEN_SCALE = 0.5
# The height of a line's box at which the detector keeps lines apart and finds their ends.
CLEAR_HEIGHT = 20
DETECTOR_STRIDE = 32
# Reading costs by a line's width, measured in its heights. This is about 2,000 letters.
MOST_LENGTH = 800
LONGEST_LINE = 100
# The recogniser is less sure than this of texture, and of scripts that it does not know.
LEAST_CONFIDENCE = 0.85
# Lower lines are a blur that no model reads, such as the small print on a thing in a photo.
LEGIBLE_HEIGHT = 12
# It has the Greek letters of formulas, without the accents, and so drops half of a word.
_GREEK_WORD = re.compile(r"\b(?=[^\W\d]{3})\w{0,30}[α-ωΑ-Ω]")
# Of Cyrillic and Greek capitals it reads those that look Latin. They are 69% of English letters,
# so one English line in a thousand has so many and no others.
_LOOK_ALIKES = re.compile(r"[\W\d]*+(?:[ABCEHIKMNOPTXYZ][\W\d]*+){19,}")


class Message(NamedTuple):
    text: str = ""  # a passage to a line
    unread: bool = False  # there are more words, which no model could read


def joined_messages(messages: Iterable[str]) -> str:
    """Of a post's pictures. A passage that several show counts once."""
    return "\n".join(dict.fromkeys(part for found in messages for part in found.splitlines()))


class OcrReader:
    """Any thread may call it. Its models load when a picture first needs them."""

    def __init__(self) -> None:
        self._loading = threading.Lock()
        self._models: Ocr | None = None
        self.wanted = False

    def message(self, frames: Sequence[Image.Image]) -> Message:
        """What a picture says. Of an animation, the middle frame is read."""
        page = frames[len(frames) // 2]
        if min(page.size) < DETECTOR_STRIDE // 2:
            return Message()
        lines = self.lines(page)
        text = message_of([line for line in lines if line.text], page.width)
        return Message(text, _has_unread_words(lines, page))

    @property
    def models(self) -> "Ocr":
        with self._loading:
            self.wanted = True
            # Here, because OpenCV and the models take a second that a feed of text need not pay.
            from moodstream.models.images.ocr import Ocr

            self._models = self._models or Ocr()
        return self._models

    def lines(self, page: Image.Image) -> list[Line]:
        """One that cannot be read has no text."""
        if not (boxes := _affordable(self._find(page))):
            return []
        pixels = _as_bgr(page)
        found = [self.models.read(pixels, box) for box in boxes]
        lines = [_line(box, _trusted(read)) for box, read in zip(boxes, found, strict=True)]
        # Tesseract takes a second, and can do nothing for handwriting or a blur in Latin letters.
        foreign = [line for line, read in zip(lines, found, strict=True) if not _is_latin(read)]
        if _has_unread_words(foreign, page):
            from moodstream.models.images.scripts import read_lines

            again = [at for at, read in enumerate(found) if read.skipped or not lines[at].text]
            again.sort(key=lambda at: (bool(lines[at].text), lines[at].left - lines[at].right))
            texts = read_lines([self.models.cut_out(pixels, boxes[at]) for at in again])
            for at, text in zip(again, texts or (), strict=False):
                lines[at] = lines[at]._replace(text=text)
        return lines

    def _find(self, page: Image.Image) -> list[np.ndarray]:
        pixels = page.width * page.height
        glance = max(GLANCE_PIXELS, pixels * SCREEN_SCALE**2 * _is_flat(page))
        if not (boxes := self._boxes(page, glance)):
            return []
        needed = min(pixels * (CLEAR_HEIGHT / min(min(_sides(b)) for b in boxes)) ** 2, pixels)
        return self._boxes(page, min(needed, CLOSEST_PIXELS)) if needed > glance else boxes

    def _boxes(self, page: Image.Image, pixels: float) -> list[np.ndarray]:
        """Each line's corners on the page, from a look at so many pixels."""
        width, height = (
            round(side / DETECTOR_STRIDE) * DETECTOR_STRIDE for side in within(page.size, pixels)
        )
        if not (width and height):
            return []
        found = self.models.find(_as_bgr(page.resize((width, height), reducing_gap=2)))
        scale = np.array([page.width / width, page.height / height])
        return [(box * scale).astype(np.float32) for box in found]


def _affordable(boxes: list[np.ndarray]) -> list[np.ndarray]:
    kept, left = [], float(MOST_LENGTH)
    # The largest first, should there be too many.
    for box in sorted(boxes, key=lambda box: -math.prod(_sides(box))):
        width, height = _sides(box)
        if (length := max(width / height, height / width, 2)) <= min(left, LONGEST_LINE):
            left -= length
            kept.append(box)
    return kept


def _trusted(read: "Recognised") -> str:
    sure = read.confidence >= LEAST_CONFIDENCE and read.skipped < 0.5
    misread = _GREEK_WORD.search(read.text) or _LOOK_ALIKES.fullmatch(read.text)
    return read.text if sure and not misread else ""


def _is_latin(read: "Recognised") -> bool:
    """Other scripts give gaps, digits and capitals, but few of these."""
    return not read.skipped and 2 * len(re.findall("[a-z]", read.text)) > len(read.text)


def _line(box: np.ndarray, text: str) -> Line:
    (width, height), (x, y), (along_x, along_y) = _sides(box), box.mean(0), box[1] - box[0]
    tilt = math.degrees(math.atan2(along_y, along_x))
    return Line(text, x - width / 2, x + width / 2, y, height, tilt)


def _has_unread_words(lines: list[Line], page: Image.Image) -> bool:
    unread = [line for line in lines if not line.text and line.height >= LEGIBLE_HEIGHT]
    return is_passage(unread, page.width)


def _is_flat(page: Image.Image) -> bool:
    """One tone covers half of it, as in no photo."""
    tones = page.resize((32, 32), Image.Resampling.NEAREST).convert("L").histogram()
    return 2 * max(tones) > sum(tones)


def _sides(box: np.ndarray) -> tuple[float, float]:
    return math.dist(box[0], box[1]), math.dist(box[0], box[3])


def _as_bgr(image: Image.Image) -> np.ndarray:
    return np.ascontiguousarray(np.asarray(image)[:, :, ::-1])
