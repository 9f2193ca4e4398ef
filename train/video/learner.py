"""AB-GRU with its L1 loss, as one module that takes samples."""

import random
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from moodstream.models.backbones.pretrained import TextBackbone
from moodstream.models.text.windows import window_weights
from moodstream.models.video.abgru import Sequences
from moodstream.models.video.model import VideoModel, Words, words_of
from moodstream.models.video.spec import LABELS
from moodstream.train.feature_cache import FeatureCache, as_bytes, cache_key, fingerprint
from moodstream.train.learner import Learner
from moodstream.train.processes import Process
from moodstream.train.sampling import shuffled_batches, take_turns
from moodstream.train.video.config import VideoConfig
from moodstream.train.video.mixing import mix
from moodstream.train.video.samples import Sample

EVALUATION_BATCH = 128
TEXTS_AT_ONCE = 1024
SampleSets = dict[str, list[Sample]]


class VideoLearner(Learner):
    def __init__(
        self,
        model: VideoModel,
        config: VideoConfig,
        samples: dict[str, SampleSets],
        cache: FeatureCache,
        process: Process,
    ) -> None:
        dtype = model.encoders.dtype if model.encoders else torch.float32
        super().__init__(
            dtype, {name: ("mae", config.data[name].weight) for name in samples["dev"]}
        )
        self.model, self.config, self.samples = model, config, samples
        self._cache, self._process = cache, process
        self._frozen_text: str | None = None

    @property
    def text(self) -> TextBackbone | None:
        return self.model.text

    def own_modules(self) -> list[nn.Module]:
        return [self.model.network]

    @torch.no_grad()
    def set_text_frozen(self, frozen: bool) -> None:
        self._frozen_text = None
        if not frozen or (encoders := self.model.encoders) is None:
            return
        self._frozen_text = f"words {fingerprint(encoders.text.eval())} {self.dtype}"
        every = (s for sets in self.samples.values() for found in sets.values() for s in found)
        mine = self._process.share(sorted({words_of(sample.utterance) for sample in every} - {()}))
        todo = sorted((words for words in mine if self._key(words) not in self._cache), key=len)
        for start in self._process.progress(range(0, len(todo), TEXTS_AT_ONCE), "Word vectors"):
            texts = todo[start : start + TEXTS_AT_ONCE]
            vectors = map(as_bytes, encoders.word_vectors(texts))
            self._cache.update(zip(map(self._key, texts), vectors, strict=True))
        self._process.wait_for_all()

    def batches(self, epoch: int) -> list[list[Sample]]:
        config, train, drawn = self.config, self.samples["train"], []
        rng = random.Random(f"{config.seed} mix {epoch}")
        for name, found in train.items():
            spec = config.data[name]
            signs = sorted({np.sign(sample.value) for sample in found})
            pools = (
                [[s for s in found if np.sign(s.value) == x] for x in signs]
                if spec.balance
                else [found]
            )
            count = (len(found) if spec.per_epoch is None else spec.per_epoch) // len(pools)
            for pool in pools:
                turn = take_turns(pool, count, f"{config.seed} {name}", epoch)
                drawn += [mix(sample, spec, train, rng) for sample in turn]
        return shuffled_batches(drawn, _length, config.batch_size, f"{config.seed} {epoch}")

    def forward(self, batch: list[Sample], epoch: int) -> Tensor:
        values = self.model.network(self.sequences(batch))
        return functional.l1_loss(values, values.new_tensor([sample.value for sample in batch]))

    def dev_score(self, name: str) -> float:
        truth, values = self.predict(self.samples["dev"][name])
        return float(np.abs(truth - values).mean())

    def merit(self, scores: dict[str, float]) -> float:
        return -super().merit(scores)

    @torch.no_grad()
    def predict(self, samples: Sequence[Sample]) -> tuple[np.ndarray, np.ndarray]:
        """Each item's label and value, its utterances joined as the service joins them."""
        self.eval()
        batches = (
            samples[at : at + EVALUATION_BATCH] for at in range(0, len(samples), EVALUATION_BATCH)
        )
        values = torch.cat([self.model.values(self.sequences(b)) for b in batches]).cpu().numpy()
        shares = self.model.spec.ordinal.probabilities(values)
        items = [
            list(found) for _, found in groupby(range(len(samples)), lambda at: samples[at].item)
        ]
        return (
            np.array([samples[found[0]].value for found in items]),
            np.array([window_weights(shares[found], LABELS) @ values[found] for found in items]),
        )

    def sequences(self, batch: Sequence[Sample]) -> list[Sequences]:
        vectors = self._word_vectors(
            list(dict.fromkeys(w for s in batch if (w := words_of(s.utterance))))
        )
        return [
            sample.sequences
            or self.model.sequences(sample.utterance, vectors.get(words_of(sample.utterance)))
            for sample in batch
        ]

    def _word_vectors(self, texts: list[Words]) -> dict[Words, Tensor]:
        if not texts or self.model.encoders is None:
            return {}
        if self._frozen_text is None:
            return dict(zip(texts, self.model.encoders.word_vectors(texts), strict=True))
        return {words: self._cache.tensor(self._key(words), len(words), -1) for words in texts}

    def _key(self, words: Words) -> bytes:
        return cache_key(self._frozen_text, words)


def _length(sample: Sample) -> int:
    return sum(len(word.text) + 3 for word in sample.utterance.words)
