"""A whole video model: encoders, AB-GRU and the ordinal model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from moodstream.models.backbones.pretrained import ImageBackbone, TextBackbone
from moodstream.models.runtime.batching import Map, batches_by_length, token_budget
from moodstream.models.runtime.device import autocast
from moodstream.models.store.folder import read_spec
from moodstream.models.store.weights import load_weights
from moodstream.models.video.abgru import AbGru, Sequences
from moodstream.models.video.spec import Encoders, Modality, VideoSpec
from moodstream.models.video.speech import SpeechBackbone
from moodstream.models.video.utterances import Track, Utterance, align

Words = tuple[str, ...]
# 50 words of 10 tokens fit any backbone.
TOKENS_PER_WORD = 10


class MediaEncoders(nn.Module):
    def __init__(self, spec: Encoders, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype = dtype
        self.text = TextBackbone(spec.text)
        self.speech = SpeechBackbone(spec.speech, dtype)
        self.image = ImageBackbone(spec.image, dtype)

    @property
    def features(self) -> dict[Modality, int]:
        vision = self.image.spec.tokens * self.image.features
        return {"text": self.text.features, "audio": self.speech.features, "vision": vision}

    def word_vectors(self, texts: Sequence[Words], map_batches: Map = map) -> list[Tensor]:
        """For each text, [words, features]: the mean of each word's tokens, in context."""
        reader = self.text.reader
        pieces = [[ids[:TOKENS_PER_WORD] for ids in reader.word_tokens(t)] for t in texts]
        rows = [reader.framed([token for word in text for token in word]) for text in pieces]
        device, learning = self.text.encoder.device, torch.is_grad_enabled()

        def run(batch: tuple[int, list[int]]) -> list[Tensor]:
            length, indices = batch
            with torch.set_grad_enabled(learning), autocast(device, self.dtype):
                states = self.text.read([rows[at] for at in indices], length).float()
            return [_pool(found, pieces[at]) for at, found in zip(indices, states, strict=True)]

        batches = list(batches_by_length([len(row) for row in rows], token_budget(device.type)))
        if learning:  # a training batch is sorted already, and one large product beats many
            batches = [(max(map(len, rows)), list(range(len(rows))))]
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


class VideoModel(nn.Module):
    def __init__(self, spec: VideoSpec, encoders: MediaEncoders | None) -> None:
        super().__init__()
        self.spec, self.encoders = spec, encoders
        self.network = AbGru(spec.architecture.network, spec.features)

    @classmethod
    def load(cls, folder: Path, dtype: torch.dtype) -> Self:
        spec = read_spec(folder, VideoSpec)
        parts = spec.architecture.encoders
        model = cls(spec, MediaEncoders(parts, dtype) if parts else None)
        load_weights(folder, model.own_tensors(), model.text)
        return model

    @property
    def text(self) -> TextBackbone | None:
        return self.encoders.text if self.encoders else None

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

    def values(self, batch: Sequence[Sequences]) -> Tensor:
        values = self.network(batch)
        mixed = [at for at, found in enumerate(batch) if "text" in found and len(found) > 1]
        weight, margin = self.spec.nonverbal_weight, self.spec.nonverbal_margin
        if mixed and (weight < 1 or margin):
            words = self.network([{"text": batch[at]["text"]} for at in mixed])
            values[mixed] = with_cues(words, weight * (values[mixed] - words), margin)
        return values

    @torch.no_grad()
    def predict(
        self, utterances: Sequence[Utterance], map_batches: Map = map
    ) -> list[tuple[float, list[Modality]]]:
        """Each utterance's value, from -3 to 3, and the modalities that gave it."""
        assert self.encoders is not None
        texts = list({words for utterance in utterances if (words := words_of(utterance))})
        vectors = dict(zip(texts, self.encoders.word_vectors(texts, map_batches), strict=True))
        batch = [self.sequences(u, vectors.get(words_of(u))) for u in utterances]
        values = self.values(batch).clamp(-3, 3).tolist() if batch else []
        return [
            (value if found else 0, list(found)) for value, found in zip(values, batch, strict=True)
        ]


def with_cues(words: Tensor, effect: Tensor, margin: float) -> Tensor:
    """A faint cue only strengthens or weakens the words. What exceeds the margin counts in full."""
    faint = effect.clamp(-margin, margin)
    return words + words.abs().tanh() * faint + (effect - faint)


def words_of(utterance: Utterance) -> Words:
    return tuple(word.text for word in utterance.words)
