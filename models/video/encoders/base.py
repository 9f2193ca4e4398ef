"""What the video model's encoders do, whatever runs their backbones."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from moodstream.models.runtime.batching import Map
from moodstream.models.text.tokens import TextReader
from moodstream.models.text.windows import Window
from moodstream.models.video.spec import EncodersSpec

Words = tuple[str, ...]
# 50 words of 10 tokens fit any backbone.
TOKENS_PER_WORD = 10


class Encoders(ABC):
    spec: EncodersSpec
    reader: TextReader
    bands: int  # of the spectrum that `hear` takes
    description: str  # all that shapes their arithmetic

    @abstractmethod
    def hear(self, spectrum: np.ndarray) -> Tensor:
        """spectrum: [1, bands, frames]. Returns [frames / 2, features]."""

    @abstractmethod
    def see(self, squares: Sequence[Image.Image]) -> Tensor:
        """Returns [squares, features]."""

    @abstractmethod
    def batches(self, lengths: list[int]) -> list[tuple[int, list[int]]]:
        """The padded length and the rows of each."""

    @abstractmethod
    def states(self, rows: Sequence[Window], length: int) -> Tensor:
        """Returns [rows, length, features]."""

    def word_vectors(self, texts: Sequence[Words], map_batches: Map = map) -> list[Tensor]:
        """For each text, [words, features]: the mean of each word's tokens, in context."""
        pieces = [[ids[:TOKENS_PER_WORD] for ids in self.reader.word_tokens(t)] for t in texts]
        rows = [self.reader.framed([token for word in text for token in word]) for text in pieces]
        learning = torch.is_grad_enabled()

        def run(batch: tuple[int, list[int]]) -> list[Tensor]:
            length, indices = batch
            with torch.set_grad_enabled(learning):
                states = self.states([rows[at] for at in indices], length)
            return [_pool(found, pieces[at]) for at, found in zip(indices, states, strict=True)]

        batches = self.batches([len(row) for row in rows])
        vectors: dict[int, Tensor] = {}
        for (_, indices), found in zip(batches, map_batches(run, batches), strict=True):
            vectors.update(zip(indices, found, strict=True))
        return [vectors[at] for at in range(len(texts))]


def _pool(states: Tensor, words: list[list[int]]) -> Tensor:
    counts = torch.tensor([len(word) for word in words], device=states.device)
    owner = torch.arange(len(words), device=states.device).repeat_interleave(counts)
    sums = states.new_zeros(len(words), states.shape[1]).index_add(
        0, owner, states[1 : 1 + len(owner)]
    )
    return sums / counts.clamp(min=1)[:, None]
