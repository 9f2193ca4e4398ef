"""Finding speech with Silero VAD, and cutting a clip at its pauses."""

import threading
import warnings
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch

from moodstream.models.video.clips.plan import SAMPLE_RATE
from moodstream.models.video.utterances import Span

LONGEST_SEGMENT_SECONDS = 30
# Whisper costs the same for 1 s as for 30, and reads better with context.
SHORTEST_SEGMENT_SECONDS = 6
SENTENCE_PAUSE_SECONDS = 0.4
_WINDOW_SAMPLES = 512


class SpeechDetector:
    """The first guard against invented words: Whisper only hears segments with speech."""

    def __init__(self) -> None:
        threads = torch.get_num_threads()
        import silero_vad  # here, because importing it sets torch's thread count

        torch.set_num_threads(threads)
        with warnings.catch_warnings(action="ignore"):  # TorchScript's deprecation
            self._model = silero_vad.load_silero_vad()
        self._to_spans = silero_vad.get_speech_timestamps_from_probs
        self._has_state = threading.Lock()

    @torch.inference_mode()
    def voiced(self, audio: Path) -> list[Span]:
        probabilities = []
        with self._has_state, audio.open("rb") as file:
            self._model.reset_states()
            while data := file.read(2 * _WINDOW_SAMPLES):
                samples = to_samples(data.ljust(2 * _WINDOW_SAMPLES, b"\0"))
                probabilities.append(float(self._model(torch.from_numpy(samples), SAMPLE_RATE)))
        spans = self._to_spans(probabilities, audio_length_samples=audio.stat().st_size // 2)
        return [(span["start"] / SAMPLE_RATE, span["end"] / SAMPLE_RATE) for span in spans]


def to_samples(data: bytes) -> np.ndarray:
    return np.frombuffer(data, np.int16).astype(np.float32) / 32768


def cut_at_pauses(voiced: Sequence[Span], seconds: float) -> list[Span]:
    """Segments that cover 0 to `seconds`, each within LONGEST_SEGMENT_SECONDS."""
    edges = [0, *(edge for span in voiced for edge in span), seconds]
    pauses = list(zip(edges[::2], edges[1::2], strict=True))
    cuts = [0.0]
    while True:
        earliest, latest = cuts[-1] + SHORTEST_SEGMENT_SECONDS, cuts[-1] + LONGEST_SEGMENT_SECONDS
        usable = [(a, b) for a, b in pauses if b > earliest and a < latest]
        between_sentences = [
            (a, b)
            for a, b in usable
            if b - a >= SENTENCE_PAUSE_SECONDS and a > cuts[-1] and b < seconds
        ]
        if between_sentences:
            start, end = between_sentences[0]
        elif seconds <= latest:
            return list(pairwise([*cuts, seconds]))
        else:
            start, end = max(
                usable, key=lambda pause: pause[1] - pause[0], default=(latest, latest)
            )
        cuts.append(min(max((start + end) / 2, earliest), latest))
