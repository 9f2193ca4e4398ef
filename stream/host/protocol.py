"""What the event loop and a model process say to each other."""

import struct
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from moodstream.stream.records import Moment

HEADER = struct.Struct("!Q")


class Job(msgspec.Struct, frozen=True):
    text: str | None = None
    images: tuple[bytes, ...] = ()


class ClipJob(msgspec.Struct):
    file: Path
    folder: Path
    start: float
    end: float | None
    transcript: str | None


class Reading(msgspec.Struct):
    """AB-GRU's output for each utterance of a segment, or of a post's own text and images."""

    values: np.ndarray
    probabilities: np.ndarray
    modalities: set[str]
    transcript: str
    failed_images: dict[int, str]


class Timeline(msgspec.Struct):
    intensity: float
    transcript: str
    segments: list[Moment]


class Verdict(msgspec.Struct):
    """All of a result that depends on content alone. This is what the cache holds."""

    model: str
    probabilities: dict[str, float]  # empty if nothing in the job could be read
    modalities: list[str]
    failed_images: dict[int, str] = {}
    timeline: Timeline | None = None


class Ready(msgspec.Struct):
    model: str  # as results name it
    engine: str  # all that shapes a verdict, for the cache key
    description: str
    labels: list[str]
    reads_images: bool


class Answer(msgspec.Struct):
    replies: list[Any]  # one for each job
    seconds: dict[str, float]
    gpu_bytes: int


class Fault(msgspec.Struct):
    message: str
