"""Labelled faces and pictures, as the picture branch would see them in a clip."""

import io
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image
from torch import Tensor

from moodstream.models.images.decoding import ImageError, decode_image, squared
from moodstream.models.post.gate import Gate
from moodstream.models.video.encoders.in_torch import TorchEncoders
from moodstream.models.video.faces import subject
from moodstream.train.config import TrainingError
from moodstream.train.examples import image_bytes
from moodstream.train.feature_cache import FeatureCache
from moodstream.train.image_features import ImageFeatures
from moodstream.train.processes import Process
from moodstream.train.video.items import Item

FRAME_SHAPES = ((320, 240), (320, 180), (180, 320), (240, 240))


def face_in_a_frame(face: bytes) -> Image.Image:
    """On a plain ground, at some size and place. The same face always gives the same frame."""
    rng = random.Random(face)
    frame = Image.new("RGB", rng.choice(FRAME_SHAPES), (rng.randrange(256),) * 3)
    side = round(min(frame.size) * rng.uniform(0.4, 1))
    corner = rng.randint(0, frame.width - side), rng.randint(0, frame.height - side)
    frame.paste(squared(decode_image(face, side)[0], side), corner)
    return frame


class LabelledStills:
    def __init__(
        self, encoders: TorchEncoders, gate: Gate | None, cache: FeatureCache, process: Process
    ) -> None:
        """`gate`: a post model's, for the same image backbone."""
        self._spec, self._gate = encoders.spec, gate
        self._features = ImageFeatures(encoders.image, cache, process)

    def seen(self, items: Sequence[Item], kind: str) -> Iterator[tuple[Item, Tensor | None]]:
        """Each item, and its images' features."""
        if kind == "faces":
            items = [replace(e, images=tuple(self._face(e, i) for i in e.images)) for e in items]
        keys = self._features.cache({i: e.place for e in items for i in e.images}, None)
        for item in items:
            if not item.images:
                yield item, None
                continue
            seen = self._features.read([keys[image][0] for image in item.images])
            if kind == "pictures" and self._gate and item.value:
                # People call most ordinary photos positive, so a label counts as far as the
                # gate's scenes agree with it.
                shares = self._gate.leads(seen[:, 0]).mean(0).softmax(0).tolist()
                item = replace(item, value=item.value * shares[2 if item.value > 0 else 0])
            yield item, seen.flatten(1)

    def _face(self, item: Item, image: Path | bytes) -> bytes:
        """By way of the detector, so that training meets its framing, and the faces it misses."""
        try:
            frame = face_in_a_frame(image_bytes(image))
        except ImageError as error:
            raise TrainingError(f"{item.place}: {error}") from None
        subject(frame, self._spec).save(file := io.BytesIO(), "PNG", compress_level=1)
        return file.getvalue()
