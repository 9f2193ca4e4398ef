"""Clips to segments, and segments to readings with AB-GRU."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch

from moodstream.feeds.media import MediaError
from moodstream.models.runtime.batching import Map
from moodstream.models.runtime.device import choose_device, choose_dtype
from moodstream.models.store.errors import ModelError
from moodstream.models.video.clips.plan import Segment
from moodstream.models.video.clips.reader import ClipReader, Observation, still_track, written_words
from moodstream.models.video.model import VideoModel
from moodstream.models.video.spec import LABELS
from moodstream.models.video.speech import SAMPLE_RATE
from moodstream.models.video.utterances import Utterance
from moodstream.stream.host.engine import Engine
from moodstream.stream.host.pictures import PictureDecoder
from moodstream.stream.host.protocol import Answer, ClipJob, Job, Reading, Request
from moodstream.stream.settings import ScoringSettings

VideoJob = ClipJob | Segment | Job


@dataclass
class _Observed:
    utterances: list[Utterance]
    transcript: str = ""
    failed_images: dict[int, str] = field(default_factory=dict)


class VideoEngine(Engine):
    def __init__(self, settings: ScoringSettings) -> None:
        super().__init__(settings, "video")
        torch.set_num_threads(1)
        device = self._device = choose_device(settings.device)
        dtype = choose_dtype(device, settings.precision)
        self._map: Map = self.threads.map if device.type == "cpu" else map
        self._model = VideoModel.load(self.folder, dtype).requires_grad_(False).eval()
        if self._model.encoders is None:
            raise ModelError(f"{self.folder} was trained on feature files and cannot read clips")
        self._encoders = self._model.encoders
        self._encoders.text.cast_products(dtype)
        self._model.to(device)
        size = self._encoders.image.spec.size
        self._decoder = PictureDecoder(size, settings.max_image_pixels, self.cores)
        self._reader = ClipReader(self._encoders, settings)
        description = f"{device.type} with PyTorch in {dtype}"
        self.ready = self.describe("abgru", LABELS, description, reads_images=True)

    def check(self) -> None:
        super().check()
        self._encoders.speech.transcribe(np.zeros(SAMPLE_RATE, np.float32))

    def answer(self, request: Request, progress: Callable[[], None] = lambda: None) -> Answer:
        """A clip gives its segments, or why it has none. Anything else gives a Reading."""
        jobs: list[VideoJob] = request.jobs
        started = time.perf_counter()
        if len(jobs) > 1:
            found = list(self._map(self._observe, jobs))
        else:
            # A lone short clip would leave the other cores idle.
            torch.set_num_threads(self.cores)
            try:
                found = [self._observe(jobs[0])]
            finally:
                torch.set_num_threads(1)
        observed = time.perf_counter()
        utterances = [u for seen in found if isinstance(seen, _Observed) for u in seen.utterances]
        predicted = iter(self._model.predict(utterances, self._map))
        replies: list[object] = []
        for seen in found:
            if not isinstance(seen, _Observed):
                replies.append(seen)
                continue
            parts = [next(predicted) for _ in seen.utterances]
            values = np.array([value for value, _ in parts] or [0.0])
            if not np.isfinite(values).all():
                raise ArithmeticError("the model gave a value that is not finite")
            used = {str(modality) for _, modalities in parts for modality in modalities}
            shares = self._model.spec.ordinal.probabilities(values)
            replies.append(Reading(values, shares, used, seen.transcript, seen.failed_images))
        seconds = {"clips": observed - started, "abgru": time.perf_counter() - observed}
        on_gpu = self._device.type == "cuda"
        return Answer(replies, seconds, torch.cuda.memory_reserved(self._device) if on_gpu else 0)

    def _observe(self, job: VideoJob) -> _Observed | list[Segment] | str:
        if isinstance(job, ClipJob):
            try:
                return self._reader.plan(job.file, job.folder, job.start, job.end, job.transcript)
            except MediaError as error:
                return str(error)
        if isinstance(job, Segment):
            observation = self._reader.observe(job)
            return _Observed(observation.utterances, observation.transcript)
        backbone = self._encoders.image
        decoded = self._decoder.decode(job.pictures)
        frames = [frame for found in decoded if isinstance(found, list) for frame in found]
        vision = still_track(backbone.read(frames) if frames else None)
        failed = {at: cause for at, cause in enumerate(decoded) if isinstance(cause, str)}
        return _Observed(Observation(written_words(job.text), None, vision).utterances, "", failed)
