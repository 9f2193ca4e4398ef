"""Jobs to verdicts with MLFC. Runs inside the model process."""

import hashlib
import io
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import torch
from cachetools import LRUCache
from PIL import Image
from torch import Tensor

from models.device import choose_device, choose_dtype
from models.folder import digest, find_model
from models.images import ImageError, decode_image
from models.post_model import Map, PostInput, PostModel
from stream.scoring.protocol import Answer, Job, Ready, Verdict
from stream.settings import ScoringSettings

DECIMALS = 4
# One picture often comes with many texts, and it costs as much as twenty of them.
REMEMBERED_FEATURE_BYTES = 32 * 1024 * 1024


class PostEngine:
    def __init__(self, settings: ScoringSettings) -> None:
        folder, device = find_model(settings.post_model), choose_device(settings.device)
        dtype = choose_dtype(device, settings.precision)
        # Each core takes whole batches. Threads that share one product all wait for the slowest,
        # and crawl as soon as Faust or the broker needs a core.
        torch.set_num_threads(1)
        self._threads = ThreadPoolExecutor(
            settings.threads or joblib.cpu_count(only_physical_cores=True)
        )
        self._map_batches: Map = self._threads.map if device.type == "cpu" else map
        self._model = PostModel.load(folder, device, dtype)
        self._max_pixels = settings.max_image_pixels
        self._remembered: LRUCache[bytes, Tensor] = LRUCache(
            REMEMBERED_FEATURE_BYTES, getsizeof=lambda features: features.nbytes
        )
        model_digest = digest(folder)
        self.ready = Ready(
            model=f"mlfc@{model_digest[:8]}",
            engine=f"{model_digest} {device.type} {dtype} {self._max_pixels}",
            description=f"{device} in {str(dtype).removeprefix('torch.')}",
            labels=self._model.spec.labels,
            reads_images=self._model.image is not None,
        )

    def check(self) -> None:
        """Run every branch on a job known to be good: a warm-up, and a test of the system."""
        picture = io.BytesIO()
        Image.new("RGB", (8, 8)).save(picture, "PNG")
        self._remembered.clear()
        self.answer([Job("A first post.", (picture.getvalue(),) * self.ready.reads_images)])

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
        predicted = model.predict(list(inputs.values()), self._map_batches)
        for at, found in zip(inputs, predicted, strict=True):
            if not 0.99 < found.sum() < 1.01:
                raise ArithmeticError("the model gave probabilities that are not finite")
            rounded = found.round(DECIMALS).tolist()
            verdicts[at].probabilities = dict(zip(model.spec.labels, rounded, strict=True))
            verdicts[at].modalities = inputs[at].inputs.split("+")
        seconds = {"tokenise": tokenised - seen, "forward": time.perf_counter() - tokenised}
        return Answer(verdicts, seconds | ({"images": seen - started} if images else {}))

    def _read_images(self, images: set[bytes]) -> dict[bytes, Tensor | str]:
        """Each image's features, or why it has none."""
        keys = {data: hashlib.sha256(data).digest() for data in images}
        found: dict[bytes, Tensor | str] = {
            data: self._remembered[key] for data, key in keys.items() if key in self._remembered
        }
        new = list(images - found.keys())
        decoded = dict(zip(new, self._threads.map(self._decode, new), strict=True))
        found |= {data: cause for data, cause in decoded.items() if isinstance(cause, str)}
        if frames := {data: seen for data, seen in decoded.items() if isinstance(seen, list)}:
            flat = [frame for seen in frames.values() for frame in seen]
            stacked = self._model.read_images(flat, self._map_batches)
            parts = stacked.split([len(seen) for seen in frames.values()])
            for data, part in zip(frames, parts, strict=True):
                found[data] = self._remembered[keys[data]] = part.clone()
        return found

    def _decode(self, data: bytes) -> list[Image.Image] | str:
        assert self._model.image is not None
        try:
            return decode_image(data, self._model.image.spec.size, self._max_pixels)
        except ImageError as error:
            return str(error)


def _failures(job: Job, images: dict[bytes, Tensor | str]) -> dict[int, str]:
    read = enumerate(images[data] for data in job.images)
    return {at: cause for at, cause in read if isinstance(cause, str)}
