"""Clips to segments, and segments to readings with AB-GRU."""

import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image

from moodstream.feeds.media import MediaError
from moodstream.models.images.image_text import PAGE_SIDE, Message, OcrReader
from moodstream.models.runtime.batching import Map
from moodstream.models.runtime.device import choose_device
from moodstream.models.video.clips.frame_memory import FrameMemory
from moodstream.models.video.clips.plan import SAMPLE_RATE, Segment, frame_file
from moodstream.models.video.clips.reader import ClipReader, Observation, still_track, written_words
from moodstream.models.video.encoders.choice import load_encoders
from moodstream.models.video.faces import subject
from moodstream.models.video.model import VideoModel
from moodstream.models.video.spec import LABELS
from moodstream.models.video.utterances import Utterance
from moodstream.stream.host.engine import Engine
from moodstream.stream.host.pictures import PictureDecoder
from moodstream.stream.host.protocol import Answer, ClipJob, Job, Reading, Request
from moodstream.stream.settings import ScoringSettings

VideoJob = ClipJob | Segment | Job


@dataclass
class _Observed:
    utterances: list[Utterance]
    shown: list[Message]
    transcript: str = ""
    failed_images: dict[int, str] = field(default_factory=dict)


class VideoEngine(Engine):
    expects_pictures = True

    def __init__(self, settings: ScoringSettings) -> None:
        super().__init__(settings, "video")
        torch.set_num_threads(1)
        device = self._device = choose_device(settings.device)
        self._map: Map = self.threads.map if device.type == "cpu" else map
        self._model = VideoModel.load(self.folder).requires_grad_(False).eval().to(device)
        self._encoders = load_encoders(
            self.folder, self._model.spec, settings.device, settings.precision
        )
        self._decoder = PictureDecoder(
            PAGE_SIDE, settings.max_image_pixels, self.cores, square=False
        )
        card = device.index or 0 if device.type == "cuda" else None
        self._reader = ClipReader(self._encoders, settings, self.cores, card)
        self._message = OcrReader().message if settings.image_text else lambda _: Message()
        self._pages = FrameMemory(lambda page: self._message([page]))
        description = f"{device.type} with {self._encoders.description}"
        description += f", transcribing on {self._reader.transcriber.device}"
        description += ", reading the words on the screen" * settings.image_text
        self.ready = self.describe("abgru", LABELS, description, reads_images=True)

    def check(self) -> None:
        super().check()
        self._reader.transcriber.transcribe(np.zeros(SAMPLE_RATE, np.float32))
        self._message([Image.new("RGB", (32, 32))])

    def answer(self, request: Request, progress: Callable[[], None] = lambda: None) -> Answer:
        """A clip gives its segments, or why it has none. Anything else gives a Reading."""
        started = time.perf_counter()
        # Each job's parts apart, or a lone short clip would leave the other cores idle.
        parts = [[self.threads.submit(part) for part in self._parts(job)] for job in request.jobs]
        wait([part for own in parts for part in own])
        found = [
            _joined(job, [part.result() for part in own])
            for job, own in zip(request.jobs, parts, strict=True)
        ]
        observed = time.perf_counter()
        utterances = [u for seen in found if isinstance(seen, _Observed) for u in seen.utterances]
        predicted = iter(self._model.predict(utterances, self._encoders, self._map))
        replies = [
            self._reading(seen, [next(predicted) for _ in seen.utterances])
            if isinstance(seen, _Observed)
            else seen
            for seen in found
        ]
        seconds = {"clips": observed - started, "abgru": time.perf_counter() - observed}
        on_gpu = self._device.type == "cuda"
        return Answer(replies, seconds, torch.cuda.memory_reserved(self._device) if on_gpu else 0)

    def _parts(self, job: VideoJob) -> list[Callable[[], Any]]:
        if isinstance(job, Segment):
            steps = (self._reader.listen, self._reader.watch, self._read_screen)
            return [partial(step, job) for step in steps]
        return [
            partial(self._plan, job) if isinstance(job, ClipJob) else partial(self._stills, job)
        ]

    def _plan(self, job: ClipJob) -> list[Segment] | str:
        try:
            return self._reader.plan(job.file, job.folder, job.start, job.end, job.transcript)
        except MediaError as error:
            return str(error)

    def _read_screen(self, segment: Segment) -> list[Message]:
        return [self._pages.of(frame_file(segment.folder, time)) for time in segment.pages]

    def _stills(self, job: Job) -> _Observed:
        squares, shown, failed = [], [], {}
        # One at a time, since a picture is held at the size of a page.
        for at, picture in enumerate(job.pictures):
            (frames,) = self._decoder.decode([picture])
            if isinstance(frames, str):
                failed[at] = frames
                continue
            squares += [subject(frame, self._encoders.spec) for frame in frames]
            shown.append(self._message(frames))
        vision = still_track(self._encoders.see(squares) if squares else None)
        utterances = Observation(written_words(job.text), None, vision).utterances
        return _Observed(utterances, shown, "", failed)

    def _reading(self, seen: _Observed, predicted: list[Any]) -> Reading:
        values = np.array([value for value, _ in predicted] or [0.0])
        if not np.isfinite(values).all():
            raise ArithmeticError("the model gave a value that is not finite")
        used = {str(modality) for _, modalities in predicted for modality in modalities}
        shares = self._model.spec.ordinal.probabilities(values)
        passages = [passage for message in seen.shown for passage in message.text.splitlines()]
        unread = any(message.unread for message in seen.shown)
        return Reading(values, shares, used, seen.transcript, passages, seen.failed_images, unread)


def _joined(job: VideoJob, parts: list[Any]) -> _Observed | list[Segment] | str:
    if not isinstance(job, Segment):
        return parts[0]
    heard, seen, shown = parts
    observation = Observation(heard[0], heard[1], seen)
    return _Observed(observation.utterances, shown, observation.transcript)
