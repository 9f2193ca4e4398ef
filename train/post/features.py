"""Backbone outputs for training: computed once and cached while a backbone is frozen."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from moodstream.models.post.model import PostModel
from moodstream.models.runtime.batching import batches_by_length, token_budget
from moodstream.models.runtime.device import autocast
from moodstream.models.text.windows import Window, padded
from moodstream.train.feature_cache import FeatureCache, as_bytes, cache_key, fingerprint
from moodstream.train.image_features import ImageFeatures
from moodstream.train.processes import Process


class Features:
    def __init__(self, model: PostModel, cache: FeatureCache, process: Process) -> None:
        self._model, self._cache, self._process = model, cache, process
        self._frozen_text: str | None = None
        self.images = ImageFeatures(model.image, cache, process) if model.image else None

    @torch.no_grad()
    def freeze_text(self, windows: Iterable[Window]) -> None:
        """Cache these windows' features; `text` then reads the cache, until `thaw_text`."""
        model = self._model
        if model.text is None:
            return
        self._frozen_text = f"{fingerprint(model.text.eval())} {model.dtype}"
        mine = self._process.share(sorted({tuple(window) for window in windows if window}))
        todo = [window for window in mine if self._text_key(window) not in self._cache]
        batches = list(
            batches_by_length([len(window) for window in todo], token_budget(model.device.type))
        )
        for length, indices in self._process.progress(batches, "Text features"):
            batch = [todo[index] for index in indices]
            with autocast(model.device, model.dtype):
                found = model.text.read(batch, length)
            self._cache.update(
                (self._text_key(window), as_bytes(values[: len(window)]))
                for window, values in zip(batch, found, strict=True)
            )
        self._process.wait_for_all()

    def thaw_text(self) -> None:
        self._frozen_text = None

    def text(self, windows: Sequence[Window], length: int) -> dict[str, Tensor]:
        """The windows as arguments of the model's forward pass."""
        assert self._model.text is not None
        tokens, mask = map(torch.from_numpy, padded(windows, length))
        if self._frozen_text is None:
            return {"tokens": tokens, "mask": mask}
        width = self._model.text.features
        states = [self._cache.tensor(self._text_key(window), -1, width) for window in windows]
        return {"states": pad_sequence(states, batch_first=True), "mask": mask}

    def _text_key(self, window: Window) -> bytes:
        return cache_key(self._frozen_text, tuple(window))
