"""Timed words from speech, with faster-whisper on the CPU."""

import logging
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from faster_whisper import WhisperModel

from moodstream.models.runtime.builds import find_build
from moodstream.models.spec import BackboneSpec
from moodstream.models.video.clips.plan import SAMPLE_RATE
from moodstream.models.video.speech.voice import levelled
from moodstream.models.video.utterances import Word, spoken_form

logging.getLogger("faster_whisper").setLevel(logging.ERROR)

WINDOW_SECONDS = 30
# A window cut to the speech and this much silence costs a third. With less, Whisper often loops.
SILENCE_SECONDS = 8
# Below this mean log probability, the whole window gets a try.
DOUBTFUL = -0.7
# Text that compresses this well is a loop.
LOOP_COMPRESSION = 2.4
REPEATED_WORDS = 3
TOKENS_PER_SECOND = 14
MOST_TOKENS = 440


class _Whisper(WhisperModel):
    """Encodes just as much of its padded window as the calling thread has chosen."""

    chosen = threading.local()

    def encode(self, features: np.ndarray) -> Any:
        return super().encode(features[..., : 2 * round(50 * self.chosen.seconds)])


class Transcriber:
    def __init__(self, spec: BackboneSpec, callers: int = 1) -> None:
        """`callers`: how many threads may transcribe at once."""
        source = spec.model_dump_json(include={"name", "revision"})
        build = find_build("moodstream.models.video.speech.export", source, source)
        self._whisper = _Whisper(
            str(build), "cpu", compute_type="int8", cpu_threads=1, num_workers=callers
        )

    def transcribe(self, samples: np.ndarray) -> list[Word]:
        """At most 30 s. A word's text starts with the space before it, in scripts that have one."""
        samples, short = levelled(samples), len(samples) / SAMPLE_RATE + SILENCE_SECONDS
        heard = self._hear(samples, short) if short < WINDOW_SECONDS else None
        if heard is None or heard.avg_logprob < DOUBTFUL or repeats(spoken_form(heard.text)):
            heard = self._hear(samples, WINDOW_SECONDS)
        if heard is None:
            return []
        words = [Word(word.word, float(word.start), float(word.end)) for word in heard.words]
        if heard.compression_ratio > LOOP_COMPRESSION:
            return words[: loop_end([word.text for word in words])]
        return words

    def _hear(self, samples: np.ndarray, seconds: float) -> Any:
        self._whisper.chosen.seconds = seconds
        room = int(TOKENS_PER_SECOND * (len(samples) / SAMPLE_RATE + 1))
        segments, _ = self._whisper.transcribe(
            samples,
            # Together: the language is found from the same encoder pass as the words.
            language="en",
            multilingual=True,
            beam_size=1,
            temperature=0,
            without_timestamps=True,
            word_timestamps=True,
            max_new_tokens=min(room, MOST_TOKENS),
        )
        # The first holds the whole window. Others would be made up from the silence after it.
        return next(iter(segments), None)


def repeats(words: Sequence[str]) -> bool:
    """Whether the last few words have come before, as they have where Whisper starts again."""
    end = words[-REPEATED_WORDS:]
    again = any(words[at : at + len(end)] == end for at in range(len(words) - len(end)))
    return again or loop_end(words) < len(words)


def loop_end(words: Sequence[str]) -> int:
    """How many words to keep: those before a phrase that repeats to the end, and that once."""
    shortest = len(words)
    for period in range(1, len(words) // 2 + 1):
        end = len(words)
        while end > period and words[end - 1] == words[end - 1 - period]:
            end -= 1
        if len(words) - end >= period:
            shortest = min(shortest, end)
    return shortest
