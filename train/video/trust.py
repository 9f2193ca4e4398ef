"""Learning how far voice and picture can be trusted, from people whom training never met."""

from typing import get_args

import numpy as np
import torch

from moodstream.models.video.model import cues_of
from moodstream.models.video.spec import Cues, Trust
from moodstream.train.video.learner import VideoLearner
from moodstream.train.video.mixing import Mixer

# Full trust counts as much as this many samples with an effect of one point.
PRIOR_SAMPLES = 5


def fit_trust(learner: VideoLearner) -> Trust:
    """The learner's model must have full trust."""
    config, dev = learner.config, learner.samples["dev"]
    mixer = Mixer(config, dev, "trust")
    samples = [
        mixer.mix(sample) for name in dev if not config.data[name].lends for sample in dev[name]
    ]
    if not samples:
        return Trust()
    spoken = torch.empty(0)  # only whether there are words matters here
    found = (
        learner.model.sequences(s.utterance, spoken if s.utterance.words else None) for s in samples
    )
    kinds = np.array(list(map(cues_of, found)))
    values, words = learner.values(samples)
    true = [
        s.value - said if s.cue is None else s.cue for s, said in zip(samples, words, strict=True)
    ]
    return Trust(
        shares={
            kind: trusted_share((values - words)[kinds == kind], np.array(true)[kinds == kind])
            for kind in get_args(Cues)
            if kind in kinds
        }
    )


def trusted_share(read: np.ndarray, true: np.ndarray) -> float:
    """The factor, from 0 to 1, that brings the effects that were read nearest to the true ones."""
    return round(
        float(np.clip((read @ true + PRIOR_SAMPLES) / (read @ read + PRIOR_SAMPLES), 0, 1)), 4
    )
