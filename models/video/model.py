"""AB-GRU as its spec describes it, from utterances to values."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from moodstream.models.runtime.batching import Map
from moodstream.models.store.folder import read_spec
from moodstream.models.store.weights import load_own, read_weights
from moodstream.models.video.abgru import AbGru, Sequences
from moodstream.models.video.encoders.base import Encoders, Words
from moodstream.models.video.spec import Modality, VideoSpec
from moodstream.models.video.utterances import Track, Utterance, align


class VideoModel(nn.Module):
    def __init__(self, spec: VideoSpec) -> None:
        super().__init__()
        self.spec, self.network = spec, AbGru(spec.architecture.network, spec.features)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls(read_spec(folder, VideoSpec))
        load_own(folder, model.own_tensors(), read_weights(folder)[0])
        return model

    def own_tensors(self) -> dict[str, Tensor]:
        return self.network.state_dict()

    def sequences(self, utterance: Utterance, word_vectors: Tensor | None) -> Sequences:
        """The utterance as AB-GRU's input, with just the modalities that this model reads."""
        tracks: dict[Modality, object] = {"audio": utterance.audio, "vision": utterance.vision}
        found: dict[Modality, Tensor] = {}
        for modality in self.network.branches:
            if modality == "text" and word_vectors is not None:
                found[modality] = word_vectors
            elif isinstance(track := tracks.get(modality), Track):
                found[modality] = align(track, utterance.words)
        return found

    @torch.no_grad()
    def values(self, batch: Sequence[Sequences]) -> tuple[np.ndarray, np.ndarray]:
        """Each item's value, with voice and picture as far as they are trusted, and its words'."""
        whole, words = (found.cpu().numpy() for found in self.network(batch))
        cues = [cues_of(found) for found in batch]
        trusted = self.spec.trust.applied(words, whole - words, cues)
        return np.where([bool(found) for found in cues], trusted, whole), words

    @torch.no_grad()
    def predict(
        self, utterances: Sequence[Utterance], encoders: Encoders, map_batches: Map = map
    ) -> list[tuple[float, list[Modality]]]:
        """Each utterance's value, from -3 to 3, and the modalities that gave it."""
        texts = list({words for utterance in utterances if (words := words_of(utterance))})
        vectors = dict(zip(texts, encoders.word_vectors(texts, map_batches), strict=True))
        batch = [self.sequences(u, vectors.get(words_of(u))) for u in utterances]
        values = self.values(batch)[0].clip(-3, 3).tolist() if batch else []
        return [
            (value if found else 0, list(found)) for value, found in zip(values, batch, strict=True)
        ]


def cues_of(sequences: Sequences) -> str:
    """What there is beside the words, as `Trust` names it. Empty if there are no words."""
    return "+".join(sorted(sequences.keys() - {"text"})) if "text" in sequences else ""


def words_of(utterance: Utterance) -> Words:
    return tuple(word.text for word in utterance.words)
