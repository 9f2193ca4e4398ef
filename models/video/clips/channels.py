"""Two channels as one."""

import numpy as np

# The right channel is turned over once that keeps this many times the energy.
CANCELLING = 4
# What was heard counts half after this many samples: a quarter of a second.
HALF_LIFE = 4000


class Downmix:
    """A miswired microphone records one channel inverted, and their plain mean is silence."""

    def __init__(self) -> None:
        self._sign, self._energies = 1, {1: 0.0, -1: 0.0}

    def __call__(self, channels: np.ndarray) -> np.ndarray:
        """channels: [1 or 2, samples] in 16 bits, each call's following the last's."""
        if len(channels) == 1:
            return channels[0]
        left, right = channels.astype(np.float32)
        mixes = {sign: (left + sign * right) / 2 for sign in self._energies}
        fading = 0.5 ** (len(left) / HALF_LIFE)
        for sign, mix in mixes.items():
            self._energies[sign] = fading * self._energies[sign] + float(mix @ mix)
        if self._energies[-self._sign] > CANCELLING * self._energies[self._sign]:
            self._sign = -self._sign
        return mixes[self._sign].astype(np.int16)
