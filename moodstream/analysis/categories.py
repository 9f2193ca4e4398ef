"""Which of the user's own subjects a post is about."""

from collections.abc import Sequence

import numpy as np

from moodstream.analysis.themes import Embed, unit

# All vectors of the encoder lean one way. These show which, with no subject in common.
_ANY_TEXTS = (
    "It rained all weekend", "What time is it?", "football", "My sister is moving to Canada",
    "a recipe for lentil soup", "Thanks a lot!", "This is terrible", "election results",
    "I can't believe it lol", "old photographs", "Where did you get that?", "the history of Rome",
    "Good morning everyone", "I don't know what to do now", "garden tools", "Never again",
    "She plays the violin very well", "mountain lake", "Please help me with this", "ok",
    "Hoy hace mucho calor", "Das ist mir egal", "今日は楽しかった", "Terima kasih banyak",
)  # fmt: skip
LEAST_LIKENESS = 0.3
# A post is in a second category only if that fits nearly as well.
NEAR_THE_BEST = 0.95


class Categories:
    def __init__(self, phrases: Sequence[Sequence[str]], embed: Embed) -> None:
        """Each category's phrases or example posts."""
        self._mean = embed(_ANY_TEXTS).mean(0)
        self._phrases = [unit(embed(own) - self._mean) for own in phrases]

    def likeness(self, vectors: np.ndarray) -> np.ndarray:
        """[posts, categories]. The nearest phrase counts too, since they may differ in kind."""
        points = unit(vectors - self._mean)
        found = [
            (points @ unit(own.mean(0)) + (points @ own.T).max(1)) / 2 for own in self._phrases
        ]
        return np.stack(found, axis=1) * vectors.any(1, keepdims=True)

    def of(self, vectors: np.ndarray) -> np.ndarray:
        """[posts, categories], true where the post is in it."""
        likeness = self.likeness(vectors)
        return likeness >= np.maximum(
            NEAR_THE_BEST * likeness.max(1, keepdims=True), LEAST_LIKENESS
        )
