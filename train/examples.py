"""A labelled post, as the trainer sees it."""

from dataclasses import dataclass
from pathlib import Path

SPLITS = ("train", "dev", "test")


@dataclass(frozen=True)
class Example:
    place: str  # file and line, for messages
    label: str
    text: str | None
    images: tuple[Path | bytes, ...] = ()
    back_translation: str | None = None


Splits = dict[str, list[Example]]


def image_bytes(image: Path | bytes) -> bytes:
    return image.read_bytes() if isinstance(image, Path) else image
