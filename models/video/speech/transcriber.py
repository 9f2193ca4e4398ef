"""Timed words from speech, with faster-whisper."""

import logging
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from faster_whisper import WhisperModel

from moodstream.models.runtime.builds import find_build
from moodstream.models.spec import BackboneSpec
from moodstream.models.video.clips.plan import SAMPLE_RATE
from moodstream.models.video.speech.names import misheard, respelt
from moodstream.models.video.speech.voice import levelled
from moodstream.models.video.utterances import Word, spoken_form

log = logging.getLogger(__name__)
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
# Whisper has room for 448 tokens, hints included, and a token is at least a byte.
MOST_HINT_BYTES = 120
# A rare name starts with an unlikely token, which a single beam drops.
HINTED_BEAMS = 3


class _Whisper(WhisperModel):
    """Encodes just as much of its padded window as the calling thread has chosen, once."""

    chosen = threading.local()

    def encode(self, features: np.ndarray) -> Any:
        chosen = self.chosen
        if chosen.encoded is None:
            chosen.encoded = super().encode(features[..., : 2 * round(50 * chosen.seconds)])
        return chosen.encoded


class Transcriber:
    def __init__(self, spec: BackboneSpec, callers: int = 1, card: int | None = None) -> None:
        """`callers`: how many threads may transcribe at once. `card`: the GPU to try."""
        source = spec.model_dump_json(include={"name", "revision"})
        build = str(find_build("moodstream.models.video.speech.export", source, source))
        self.device = "cpu"
        if card is not None:
            try:
                self._whisper = _Whisper(build, "cuda", card, "auto", num_workers=callers)
                self.transcribe(np.zeros(SAMPLE_RATE, np.float32))  # cuBLAS loads only now
                self.device = "cuda"
                return
            except (RuntimeError, ValueError) as error:
                log.warning("Transcribing on the CPU, since CTranslate2 has no GPU: %s", error)
        self._whisper = _Whisper(build, "cpu", 0, "int8", cpu_threads=1, num_workers=callers)

    def transcribe(self, samples: np.ndarray, names: Sequence[str] = ()) -> list[Word]:
        """At most 30 s. A word's text starts with the space before it, in scripts that have one.

        Where a word is like one of `names`, Whisper listens again, and is told that name.
        """
        samples, short = levelled(samples), len(samples) / SAMPLE_RATE + SILENCE_SECONDS
        heard = self._hear(samples, short) if short < WINDOW_SECONDS else None
        if heard is None or heard.avg_logprob < DOUBTFUL or repeats(spoken_form(heard.text)):
            heard = self._hear(samples, WINDOW_SECONDS)
        words = _words(heard)
        if hints := misheard(words, names):
            return respelt(words, _words(self._decode(samples, ", ".join(hints) + ".")), hints)
        return words

    def _hear(self, samples: np.ndarray, seconds: float) -> Any:
        self._whisper.chosen.seconds, self._whisper.chosen.encoded = seconds, None
        return self._decode(samples)

    def _decode(self, samples: np.ndarray, hints: str = "") -> Any:
        told = hints.encode(errors="ignore")[:MOST_HINT_BYTES]
        room = int(TOKENS_PER_SECOND * (len(samples) / SAMPLE_RATE + 1))
        segments, _ = self._whisper.transcribe(
            samples,
            # Together: the language is found from the same encoder pass as the words.
            language="en",
            multilingual=True,
            beam_size=HINTED_BEAMS if hints else 1,
            temperature=0,
            without_timestamps=True,
            word_timestamps=True,
            max_new_tokens=min(room, MOST_TOKENS - len(told)),
            hotwords=told.decode(errors="ignore") or None,
        )
        # The first holds the whole window. Others would be made up from the silence after it.
        return next(iter(segments), None)


def _words(heard: Any) -> list[Word]:
    if heard is None:
        return []
    words = [Word(word.word, float(word.start), float(word.end)) for word in heard.words]
    if heard.compression_ratio > LOOP_COMPRESSION:
        return words[: loop_end([word.text for word in words])]
    return words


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
