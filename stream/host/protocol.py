"""What the event loop and a model process say to each other."""

import hashlib
import struct
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import numpy as np

from moodstream.feeds.unicode import Span

HEADER = struct.Struct("!Q")  # the length of a pickled (number of the request, message)

Role = Literal["post", "video"]


class Picture(msgspec.Struct, frozen=True):
    digest: bytes
    file: bytes | Path  # a large one stays on disk

    @classmethod
    def of(cls, file: bytes | Path) -> Self:
        if isinstance(file, bytes):
            return cls(hashlib.sha256(file).digest(), file)
        with file.open("rb") as opened:
            return cls(hashlib.file_digest(opened, "sha256").digest(), file)


class Job(msgspec.Struct, frozen=True):
    text: str | None = None
    pictures: tuple[Picture, ...] = ()
    targets: tuple[list[Span], ...] = ()  # where each is named in `readable(text)`


class ClipJob(msgspec.Struct):
    file: Path
    folder: Path
    start: float
    end: float | None
    transcript: str | None


class Request(msgspec.Struct):
    jobs: list[Any]
    alone: bool  # one job, which no other waits for


class ExpectPictures(msgspec.Struct):
    """Load what pictures need. It may take a download, so it has no deadline."""


class Deferred(msgspec.Struct):
    """The reply to a job that would hold up its batch. It is to be sent again, alone."""


class Reading(msgspec.Struct):
    """AB-GRU's output for each utterance of a segment, or of a post's own text and images."""

    values: np.ndarray
    probabilities: np.ndarray
    modalities: set[str]
    transcript: str
    passages: list[str]  # the words in its frames or images
    failed_images: dict[int, str]
    unread: bool


class Verdict(msgspec.Struct):
    """All of a result that depends on content alone. This is what the cache holds."""

    model: str
    modalities: list[str]
    outputs: dict[str, Any]  # fields of the result; empty if nothing in the job could be read
    failed_images: dict[int, str] = {}
    targets: list[dict[str, float] | None] = []  # the probabilities of each that could be judged
    unread: bool = False  # a picture or frame has words that could not be read


class Ready(msgspec.Struct):
    model: str  # as results name it
    engine: str  # all that shapes a verdict, for the cache key
    description: str
    labels: list[str]
    reads_images: bool


class Progress(msgspec.Struct):
    """A long request is still being worked on."""


class Answer(msgspec.Struct):
    replies: list[Any]  # one for each job
    seconds: dict[str, float]
    gpu_bytes: int


class Fault(msgspec.Struct):
    message: str
