"""The voice as a track of Whisper's encoder states."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from faster_whisper.feature_extractor import FeatureExtractor
from torch import Tensor
from torch.nn import functional

from moodstream.models.video.clips.plan import SAMPLE_RATE
from moodstream.models.video.utterances import Span, Track

FRAME_SECONDS = 0.02
FRAMES_PER_STEP = 5
# The voice is read in pieces as short as the clips that it was trained on.
PIECE_SECONDS = 4
LOUDNESS = 0.05


def levelled(samples: np.ndarray) -> np.ndarray:
    """A recording's gain says nothing about the speaker."""
    return samples * (LOUDNESS / max(float(np.sqrt(np.mean(samples**2))), 1e-5))


def voice_track(
    samples: np.ndarray, voiced: Sequence[Span], bands: int, hear: Callable[[np.ndarray], Tensor]
) -> Track:
    """Ten steps a second, from the first speech to the last.

    `hear` takes a spectrum, [1, bands, frames], and returns [frames / 2, features].
    """
    first, last = (round(seconds * SAMPLE_RATE) for seconds in (voiced[0][0], voiced[-1][1]))
    count = max(round((last - first) / SAMPLE_RATE / PIECE_SECONDS), 1)
    spectrum, states = FeatureExtractor(bands), []
    for piece in np.array_split(levelled(samples[first:last]), count):
        states.append(hear(spectrum(piece, padding=max(spectrum.n_fft - len(piece), 0))[None]))
    steps = functional.avg_pool1d(torch.cat(states).T, FRAMES_PER_STEP, ceil_mode=True).T
    times = voiced[0][0] + (np.arange(len(steps)) + 0.5) * FRAME_SECONDS * FRAMES_PER_STEP
    return Track(times, steps.half().cpu().contiguous())
