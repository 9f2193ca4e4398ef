"""A clip after decoding: its segments, and where their samples and frames lie. No torch."""

from pathlib import Path

import msgspec

AUDIO_FILE = "audio.s16"
SAMPLE_RATE = 16_000


class Segment(msgspec.Struct):
    """Times are seconds from the start of the file."""

    folder: Path
    origin: float  # the time of the first sample in AUDIO_FILE
    start: float
    end: float
    voiced: list[tuple[float, float]]
    frames: list[float]  # to be seen
    pages: list[float]  # the frames whose words are to be read
    words: list[tuple[str, float, float]] | None  # None: yet to be transcribed
    names: tuple[str, ...] = ()  # to listen for


def frame_file(folder: Path, time: float) -> Path:
    return folder / f"frame-{time:.3f}.jpg"
