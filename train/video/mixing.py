"""Pairing words with voices and pictures from other data sets.

Without it a model learns "there is audio, so ignore the words": the only labelled voices speak
neutral sentences, and the only opinions in words come without a voice.
"""

import random

import numpy as np

from moodstream.models.video.utterances import Track, Utterance
from moodstream.train.video.config import VideoData
from moodstream.train.video.samples import Sample


def mix(
    sample: Sample, spec: VideoData, sets: dict[str, list[Sample]], rng: random.Random
) -> Sample:
    words, audio, vision = sample.utterance
    if vision and rng.random() < spec.drop_words:
        return sample._replace(utterance=Utterance([], None, vision))
    tracks, value = {"audio": audio, "vision": vision}, sample.value
    for modality, lenders in (("audio", spec.audio_from), ("vision", spec.vision_from)):
        if words and lenders and rng.random() < spec.borrow:
            lender = rng.choice(sets[rng.choice(lenders)])
            if track := getattr(lender.utterance, modality):
                tracks[modality] = _stretched(track, words[0].start, words[-1].end)
                value += spec.influence * lender.value
    return sample._replace(value=min(max(value, -3), 3), utterance=Utterance(words, **tracks))


def _stretched(track: Track, start: float, end: float) -> Track:
    steps = len(track.times)
    return track._replace(times=start + (np.arange(steps) + 0.5) / steps * (end - start))
