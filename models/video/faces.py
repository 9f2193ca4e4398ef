"""Finding the face in a frame, with OpenCV's cascade for faces seen from the front."""

import threading
from pathlib import Path

import cv2
import cv2.data
import numpy as np
from PIL import Image, ImageOps

from moodstream.models.images.decoding import squared, within
from moodstream.models.video.spec import EncodersSpec

SEARCHED_PIXELS = 240 * 180
# Of the frame's shorter side. A smaller face is a bystander's, and its expression is a few pixels.
SMALLEST_FACE = 0.14
# The cascade misses a face that touches the edges.
BORDER = 0.1
# Grey and this small, as the labelled faces are, so that all cameras look alike.
FACE_SIDE = 48

cv2.setNumThreads(1)
_own = threading.local()  # a cascade keeps state while it searches


def subject(frame: Image.Image, spec: EncodersSpec) -> Image.Image:
    """What the picture branch sees of a frame: its largest face, or else all of it."""
    if spec.faces and (box := _largest_face(grey := frame.convert("L"))):
        frame = squared(grey.crop(box), FACE_SIDE).convert("RGB")
    return squared(frame, spec.image.size)


def _largest_face(grey: Image.Image) -> tuple[int, int, int, int] | None:
    if not hasattr(_own, "cascade"):
        file = Path(cv2.data.haarcascades, "haarcascade_frontalface_alt2.xml")
        _own.cascade = cv2.CascadeClassifier(str(file))
    small = grey.resize(within(grey.size, SEARCHED_PIXELS), reducing_gap=2)
    border, least = (round(share * min(small.size)) for share in (BORDER, SMALLEST_FACE))
    framed = np.asarray(ImageOps.expand(small, border, 128))
    found = _own.cascade.detectMultiScale(framed, 1.1, 3, minSize=(least, least))
    if not len(found):
        return None
    x, y, side, _ = max(map(tuple, found), key=lambda box: (box[2], box))
    left, top, right, bottom = (
        round((edge - border) * grey.width / small.width) for edge in (x, y, x + side, y + side)
    )
    return max(left, 0), max(top, 0), min(right, grey.width), min(bottom, grey.height)
