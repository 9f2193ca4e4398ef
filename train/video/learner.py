"""AB-GRU with its L1 loss, as one module that takes samples."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from moodstream.models.backbones.pretrained import TextBackbone
from moodstream.models.text.windows import window_weights
from moodstream.models.video.abgru import Sequences
from moodstream.models.video.encoders.base import Words
from moodstream.models.video.encoders.in_torch import TorchEncoders
from moodstream.models.video.model import VideoModel, words_of
from moodstream.models.video.spec import LABELS
from moodstream.train.feature_cache import FeatureCache, as_bytes, cache_key, fingerprint
from moodstream.train.learner import Learner
from moodstream.train.processes import Process
from moodstream.train.sampling import shuffled_batches, take_turns
from moodstream.train.video.config import VideoConfig
from moodstream.train.video.mixing import Mixer, SampleSets, pools_of
from moodstream.train.video.samples import Sample

EVALUATION_BATCH = 128
TEXTS_AT_ONCE = 1024


class VideoLearner(Learner):
    def __init__(
        self,
        model: VideoModel,
        encoders: TorchEncoders | None,
        config: VideoConfig,
        samples: dict[str, SampleSets],
        cache: FeatureCache,
        process: Process,
    ) -> None:
        dtype = encoders.dtype if encoders else torch.float32
        super().__init__(
            dtype, {name: ("mae", config.data[name].weight) for name in samples["dev"]}
        )
        self.model, self.encoders, self.config, self.samples = model, encoders, config, samples
        self._cache, self._process = cache, process
        self._frozen_text: str | None = None

    @property
    def text(self) -> TextBackbone | None:
        return self.encoders.text if self.encoders else None

    def own_modules(self) -> list[nn.Module]:
        return [self.model.network]

    @torch.no_grad()
    def set_text_frozen(self, frozen: bool) -> None:
        self._frozen_text = None
        if not frozen or (encoders := self.encoders) is None:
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
        config, train = self.config, self.samples["train"]
        drawn: list[Sample] = []
        mixer = Mixer(config, train, f"{config.seed} mix {epoch}")
        for name, found in train.items():
            spec = config.data[name]
            pools = pools_of(found, spec.balance)
            count = (len(found) if spec.per_epoch is None else spec.per_epoch) // len(pools)
            for pool in pools:
                drawn += map(mixer.mix, take_turns(pool, count, f"{config.seed} {name}", epoch))
        return shuffled_batches(drawn, _length, config.batch_size, f"{config.seed} {epoch}")

    def forward(self, batch: list[Sample], epoch: int) -> Tensor:
        whole, words = self.model.network(self.sequences(batch))
        labels = whole.new_tensor([sample.value for sample in batch])
        cues = whole.new_tensor([sample.cue or 0 for sample in batch])
        borrowed = torch.tensor([sample.cue is not None for sample in batch], device=whole.device)
        # Against the words' own value, whose error would drown a cue. And squared, so that a
        # doubtful cue moves the words by as much as it is likely to be right.
        missed = (whole - words - cues).square() * borrowed
        loss = functional.l1_loss(words.where(borrowed, whole), labels)
        return loss + missed.mean()

    def dev_score(self, name: str) -> float:
        truth, values = self.predict(self.samples["dev"][name])
        return float(np.abs(truth - values).mean())

    def merit(self, scores: dict[str, float]) -> float:
        return -super().merit(scores)

    @torch.no_grad()
    def values(self, samples: Sequence[Sample]) -> np.ndarray:
        """[2, samples]: as `VideoModel.values`."""
        self.eval()
        batches = (
            samples[at : at + EVALUATION_BATCH] for at in range(0, len(samples), EVALUATION_BATCH)
        )
        return np.hstack([self.model.values(self.sequences(batch)) for batch in batches])

    def predict(self, samples: Sequence[Sample]) -> tuple[np.ndarray, np.ndarray]:
        """Each item's label and value, its utterances joined as the service joins them."""
        values, words = self.values(samples)
        spec = self.config.data[samples[0].data_set]
        if spec.lends:  # the label is of what the voice and picture add, on the lender's scale
            spoken = [bool(sample.utterance.words) for sample in samples]
            values = np.where(spoken, (values - words) / spec.influence, values)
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
        if not texts or self.encoders is None:
            return {}
        if self._frozen_text is None:
            return dict(zip(texts, self.encoders.word_vectors(texts), strict=True))
        return {words: self._cache.tensor(self._key(words), len(words), -1) for words in texts}

    def _key(self, words: Words) -> bytes:
        return cache_key(self._frozen_text, words)


def _length(sample: Sample) -> int:
    return sum(len(word.text) + 3 for word in sample.utterance.words)
