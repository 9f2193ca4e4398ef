"""Jobs to verdicts with MLFC. Runs inside the model process."""

import hashlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice, repeat

import numpy as np
from cachetools import LRUCache

from moodstream.models.runtime.choice import load_runtime
from moodstream.models.runtime.interface import Row
from moodstream.models.spec import PostSpec, inputs_of
from moodstream.models.store.folder import read_spec
from moodstream.stream.host.engine import Engine
from moodstream.stream.host.protocol import Answer, Job, Verdict
from moodstream.stream.records import DECIMALS
from moodstream.stream.settings import ScoringSettings

# One picture often comes with many texts, and it costs as much as twenty of them.
REMEMBERED_IMAGE_BYTES = 8 * 1024 * 1024


@dataclass
class _Prepared:
    jobs: list[Job]
    windows: list[list[list[int]]] = field(default_factory=list)
    keys: dict[bytes, bytes] = field(default_factory=dict)  # each image's digest
    # Each image is in one of these three.
    seen: dict[bytes, np.ndarray] = field(default_factory=dict)
    frames: dict[bytes, list[np.ndarray]] = field(default_factory=dict)
    failures: dict[bytes, str] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)


class PostEngine(Engine):
    def __init__(self, settings: ScoringSettings) -> None:
        super().__init__(settings, "post")
        spec = self._spec = read_spec(self.folder, PostSpec)
        self._network, self._reader, description = load_runtime(
            self.folder, settings.device, settings.precision, self.threads.map
        )
        self._decoders = ThreadPoolExecutor(self.cores)
        self._remembered: LRUCache[bytes, np.ndarray] = LRUCache(
            REMEMBERED_IMAGE_BYTES, getsizeof=lambda tokens: tokens.nbytes
        )
        self._remembering = threading.Lock()
        reads_images = spec.architecture.image is not None
        self.ready = self.describe("mlfc", spec.labels, description, reads_images=reads_images)

    def check(self) -> None:
        with self._remembering:
            self._remembered.clear()
        super().check()

    def prepare(self, jobs: list[Job]) -> _Prepared:
        batch, started = _Prepared(jobs), time.perf_counter()
        texts = [job.text or "" for job in jobs]
        batch.windows = self._reader.windows(texts) if self._reader else [[] for _ in jobs]
        batch.seconds["tokenise"] = (tokenised := time.perf_counter()) - started
        images = batch.keys = {
            data: hashlib.sha256(data).digest() for job in jobs for data in job.images
        }
        if images and (spec := self._spec.architecture.image):
            with self._remembering:
                known = self._remembered
                batch.seen = {data: known[key] for data, key in images.items() if key in known}
            new = [data for data in images if data not in batch.seen]
            decoded = self._decoders.map(self.decode, new, repeat(spec.size))
            for data, found in zip(new, decoded, strict=True):
                if isinstance(found, str):
                    batch.failures[data] = found
                else:
                    batch.frames[data] = [np.asarray(frame) for frame in found]
            batch.seconds["decode"] = time.perf_counter() - tokenised
        return batch

    def answer(self, batch: _Prepared) -> Answer:
        if batch.frames:
            self._see(batch)
        started = time.perf_counter()
        rows = [
            self._rows(job, windows, batch.seen)
            for job, windows in zip(batch.jobs, batch.windows, strict=True)
        ]
        every = [row for found in rows for row in found]
        logits = iter(self._network.logits(every) if every else ())
        verdicts = []
        for job, found in zip(batch.jobs, rows, strict=True):
            failed = {
                at: batch.failures[d] for at, d in enumerate(job.images) if d in batch.failures
            }
            verdicts.append(verdict := Verdict(self.ready.model, {}, [], failed))
            if found:
                inputs = inputs_of(bool(found[0].window), found[0].picture is not None)
                shares = self._spec.probabilities(np.array([*islice(logits, len(found))]), inputs)
                if not 0.99 < shares.sum() < 1.01:
                    raise ArithmeticError("the model gave probabilities that are not finite")
                rounded = shares.round(DECIMALS).tolist()
                verdict.probabilities = dict(zip(self._spec.labels, rounded, strict=True))
                verdict.modalities = inputs.split("+")
        batch.seconds["forward"] = time.perf_counter() - started
        return Answer(verdicts, batch.seconds, self._network.memory_bytes())

    def _see(self, batch: _Prepared) -> None:
        started = time.perf_counter()
        tokens = iter(self._network.see([f for frames in batch.frames.values() for f in frames]))
        for data, frames in batch.frames.items():
            batch.seen[data] = np.array([*islice(tokens, len(frames))])
            with self._remembering:
                self._remembered[batch.keys[data]] = batch.seen[data]
        batch.seconds["images"] = time.perf_counter() - started

    def _rows(self, job: Job, windows: list[list[int]], seen: dict[bytes, np.ndarray]) -> list[Row]:
        if not (pictures := [seen[data] for data in job.images if data in seen]):
            return [Row(window, None) for window in windows] if job.text else []
        picture = np.concatenate(pictures).mean(0)
        if self._reader is None or self._reader.is_empty(windows):
            return [Row([], picture)]
        return [Row(window, picture) for window in windows]
