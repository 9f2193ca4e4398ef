"""Pairing words with voices and pictures from other data sets.

No labelled set has all three: the labelled voices speak neutral sentences, and the opinions in
words come without a voice or a face.
"""

import random

import numpy as np

from moodstream.models.video.utterances import Track, Utterance
from moodstream.train.video.config import VideoConfig
from moodstream.train.video.samples import Sample

SampleSets = dict[str, list[Sample]]


def pools_of(samples: list[Sample], balance: bool) -> list[list[Sample]]:
    """All of them, or the negative, the zero and the positive ones apart."""
    if not balance:
        return [samples]
    signs = sorted({np.sign(sample.value) for sample in samples})
    return [[s for s in samples if np.sign(s.value) == sign] for sign in signs]


class Mixer:
    def __init__(self, config: VideoConfig, sets: SampleSets, seed: str) -> None:
        """`sets`: of one split, so that dev words meet only people whom training never met."""
        self._data, self._rng = config.data, random.Random(seed)
        self._pools = {
            name: pools_of(found, self._data[name].balance) for name, found in sets.items()
        }

    def mix(self, sample: Sample) -> Sample:
        spec, rng = self._data[sample.data_set], self._rng
        words, audio, vision = sample.utterance
        if spec.lends:  # its own words, if it has any, are neutral
            return sample._replace(value=0, cue=sample.value * (spec.influence if words else 1))
        tracks, cues = {"audio": audio, "vision": vision}, []
        for modality, names in (("audio", spec.audio_from), ("vision", spec.vision_from)):
            lenders = [name for name in names if name in self._pools]
            if words and lenders and rng.random() < spec.borrow:
                lender = rng.choice(rng.choice(self._pools[name := rng.choice(lenders)]))
                if track := getattr(lender.utterance, modality):
                    tracks[modality] = _stretched(track, words[0].start, words[-1].end)
                    cues.append(self._data[name].influence * lender.value)
        if not cues:
            return sample
        return sample._replace(utterance=Utterance(words, **tracks), cue=sum(cues))


def _stretched(track: Track, start: float, end: float) -> Track:
    steps = len(track.times)
    return track._replace(times=start + (np.arange(steps) + 0.5) / steps * (end - start))
