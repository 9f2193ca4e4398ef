"""What the event loop and a model process say to each other."""

import struct

import msgspec

HEADER = struct.Struct("!Q")


class Job(msgspec.Struct, frozen=True):
    text: str | None = None
    images: tuple[bytes, ...] = ()


class Verdict(msgspec.Struct):
    """All of a result that depends on content alone. This is what the cache holds."""

    model: str
    probabilities: dict[str, float]  # empty if nothing in the job could be read
    modalities: list[str]
    failed_images: dict[int, str] = {}


class Ready(msgspec.Struct):
    model: str  # as results name it
    engine: str  # all that shapes a verdict, for the cache key
    description: str
    labels: list[str]
    reads_images: bool


class Answer(msgspec.Struct):
    verdicts: list[Verdict]
    seconds: dict[str, float]


class Fault(msgspec.Struct):
    message: str
