"""A labelled post, as the trainer sees it."""

from dataclasses import dataclass, field
from pathlib import Path

SPLITS = ("train", "dev", "test")


@dataclass(frozen=True)
class Example:
    """Any of its labels may be missing."""

    place: str  # file and line, for messages
    label: str | None
    text: str | None
    images: tuple[Path | bytes, ...] = ()
    back_translation: str | None = None
    targets: tuple[tuple[str, str], ...] = ()  # each name with its label
    tags: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by head, the classes that hold
    unnamed: str | None = None  # its verdict on a name that only another window would give
    unlabelled: bool = False  # it is there for a teacher to label
    twin: str | None = None  # another text, which must get the same verdict
    intensity: float | None = None  # from -3 to 3
    lent_label: str | None = None  # of the post that its images were taken from


Splits = dict[str, list[Example]]


def image_bytes(image: Path | bytes) -> bytes:
    return image.read_bytes() if isinstance(image, Path) else image
