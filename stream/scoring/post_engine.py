"""Jobs to verdicts with MLFC. Runs inside the model process."""

import hashlib
import time
from itertools import repeat

import torch
from cachetools import LRUCache
from torch import Tensor

from models.post_model import PostInput, PostModel
from stream.records import DECIMALS
from stream.scoring.engine import Engine
from stream.scoring.protocol import Answer, Job, Verdict
from stream.settings import ScoringSettings

# One picture often comes with many texts, and it costs as much as twenty of them.
REMEMBERED_FEATURE_BYTES = 32 * 1024 * 1024


class PostEngine(Engine):
    def __init__(self, settings: ScoringSettings) -> None:
        super().__init__(settings, "post")
        model = self._model = PostModel.load(self.folder, self.device, self.dtype)
        self._remembered: LRUCache[bytes, Tensor] = LRUCache(
            REMEMBERED_FEATURE_BYTES, getsizeof=lambda features: features.nbytes
        )
        self.ready = self.describe("mlfc", model.spec.labels, reads_images=model.image is not None)

    def check(self) -> None:
        self._remembered.clear()
        super().check()

    def answer(self, jobs: list[Job]) -> Answer:
        model, started = self._model, time.perf_counter()
        images = self._read_images({data for job in jobs for data in job.images})
        features = [
            [found for data in job.images if isinstance(found := images[data], Tensor)]
            for job in jobs
        ]
        seen = time.perf_counter()
        windows = model.read_texts([job.text for job in jobs], [bool(found) for found in features])
        tokenised = time.perf_counter()

        inputs = {
            at: PostInput(windows[at], torch.cat(features[at]) if features[at] else None)
            for at, job in enumerate(jobs)
            if features[at] or (job.text and windows[at])
        }
        verdicts = [Verdict(self.ready.model, {}, [], _failures(job, images)) for job in jobs]
        predicted = model.predict(list(inputs.values()), self.map_batches)
        for at, shares in zip(inputs, predicted, strict=True):
            if not 0.99 < shares.sum() < 1.01:
                raise ArithmeticError("the model gave probabilities that are not finite")
            rounded = shares.round(DECIMALS).tolist()
            verdicts[at].probabilities = dict(zip(model.spec.labels, rounded, strict=True))
            verdicts[at].modalities = inputs[at].inputs.split("+")
        seconds = {"tokenise": tokenised - seen, "forward": time.perf_counter() - tokenised}
        return Answer(verdicts, seconds | ({"images": seen - started} if images else {}))

    def _read_images(self, images: set[bytes]) -> dict[bytes, Tensor | str]:
        """Each image's features, or why it has none."""
        if (backbone := self._model.image) is None:
            return {}
        keys = {data: hashlib.sha256(data).digest() for data in images}
        found: dict[bytes, Tensor | str] = {
            data: self._remembered[key] for data, key in keys.items() if key in self._remembered
        }
        new = list(images - found.keys())
        decoded = dict(
            zip(new, self.threads.map(self.decode, new, repeat(backbone.spec.size)), strict=True)
        )
        found |= {data: cause for data, cause in decoded.items() if isinstance(cause, str)}
        if frames := {data: seen for data, seen in decoded.items() if isinstance(seen, list)}:
            flat = [frame for seen in frames.values() for frame in seen]
            stacked = backbone.read(flat, self.map_batches)
            parts = stacked.split([len(seen) for seen in frames.values()])
            for data, part in zip(frames, parts, strict=True):
                found[data] = self._remembered[keys[data]] = part.clone()
        return found


def _failures(job: Job, images: dict[bytes, Tensor | str]) -> dict[int, str]:
    read = enumerate(images[data] for data in job.images)
    return {at: cause for at, cause in read if isinstance(cause, str)}
