"""The two steps from a file to utterances: plan its segments, then observe each."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from moodstream.feeds.limits import Limits
from moodstream.models.video.clips.decoding import Decoded, decode_clip
from moodstream.models.video.clips.frame_memory import FrameMemory
from moodstream.models.video.clips.pauses import SpeechDetector, cut_at_pauses, to_samples
from moodstream.models.video.clips.plan import AUDIO_FILE, SAMPLE_RATE, Segment, frame_file
from moodstream.models.video.encoders.base import Encoders
from moodstream.models.video.faces import subject
from moodstream.models.video.speech.transcriber import Transcriber
from moodstream.models.video.speech.voice import voice_track
from moodstream.models.video.utterances import (
    Span,
    Track,
    Utterance,
    Word,
    spoken_form,
    spread_words,
    to_utterances,
)

# A short clip with speech in less of it than this is taken for a captioned one.
CAPTIONED_SECONDS = 90
CAPTIONED_SPEECH_SHARE = 0.25


class Observation(NamedTuple):
    words: list[Word]
    audio: Track | None
    vision: Track | None

    @property
    def transcript(self) -> str:
        return "".join(word.text for word in self.words).strip()

    @property
    def utterances(self) -> list[Utterance]:
        return to_utterances(*self)


class ClipReader:
    def __init__(
        self, encoders: Encoders, limits: Limits, callers: int = 1, card: int | None = None
    ) -> None:
        self._encoders, self._limits = encoders, limits
        self._detector = SpeechDetector()
        self.transcriber = Transcriber(encoders.spec.speech, callers, card)
        self._seen = FrameMemory(lambda frame: encoders.see([subject(frame, encoders.spec)]))

    def plan(
        self, path: Path, folder: Path, start: float, end: float | None, transcript: str | None
    ) -> list[Segment]:
        """Decode into `folder`. Raises MediaError."""
        heard: list[Span] = []

        def is_captioned(clip: Decoded) -> bool:
            heard.extend(self._detector.voiced(folder / AUDIO_FILE) if clip.has_audio else [])
            seconds, speech = clip.end - start, sum(b - a for a, b in heard)
            return seconds <= CAPTIONED_SECONDS and speech < CAPTIONED_SPEECH_SHARE * seconds

        clip = decode_clip(path, start, end, folder, self._limits, is_captioned)
        voiced = [(start + a, start + b) for a, b in heard]
        given = spread_words(
            [f" {w}" for w in (transcript or "").split()], voiced or [(start, clip.end)]
        )
        spans = [(start + a, start + b) for a, b in cut_at_pauses(heard, clip.end - start)]
        homes = np.searchsorted([b for _, b in spans[:-1]], [(w.start + w.end) / 2 for w in given])
        return [
            Segment(
                folder,
                start,
                first,
                last,
                voiced=[
                    (max(a, first), min(b, last))
                    for a, b in voiced
                    if b > first + 0.05 and a < last - 0.05
                ],
                frames=[time for time in clip.frames if first <= time < last],
                pages=[time for time in clip.pages if first <= time < last],
                words=[w for w, home in zip(given, homes, strict=True) if home == at]
                if given
                else None,
            )
            for at, (first, last) in enumerate(spans)
        ]

    def observe(self, segment: Segment) -> Observation:
        return Observation(*self.listen(segment), self.watch(segment))

    def listen(self, segment: Segment) -> tuple[list[Word], Track | None]:
        encoders, start = self._encoders, segment.start
        words, audio = [Word(*word) for word in segment.words or ()], None
        if segment.voiced:
            with (segment.folder / AUDIO_FILE).open("rb") as file:
                file.seek(2 * round((start - segment.origin) * SAMPLE_RATE))
                samples = to_samples(file.read(2 * round((segment.end - start) * SAMPLE_RATE)))
            if segment.words is None:
                # Whisper stretches the first and last words over the silence around them.
                heard = segment.voiced[0][0], segment.voiced[-1][1]
                words = [
                    Word(w.text, *np.clip([start + w.start, start + w.end], *heard).tolist())
                    for w in self.transcriber.transcribe(samples, segment.names)
                ]
            if words:
                voiced = [(a - start, b - start) for a, b in segment.voiced]
                track = voice_track(samples, voiced, encoders.bands, encoders.hear)
                audio = track._replace(times=track.times + start)
        return words, audio

    def watch(self, segment: Segment) -> Track | None:
        seen = [self._seen.of(frame_file(segment.folder, time)) for time in segment.frames]
        return Track(np.array(segment.frames), torch.cat(seen)) if seen else None


def written_words(text: str | None) -> list[Word]:
    """Written words and still images have no times, so both are spread over one second."""
    return spread_words(spoken_form(text or ""), [(0, 1)])


def still_track(features: Tensor | None) -> Track | None:
    if features is None:
        return None
    return Track((np.arange(len(features)) + 0.5) / len(features), features)
