"""What the engines inside a model process share."""

import io
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

import joblib
import torch
from PIL import Image

from models.batching import Map
from models.device import choose_device, choose_dtype
from models.folder import digest, find_model
from models.images import ImageError, decode_image
from stream.scoring.protocol import Answer, Job, Ready
from stream.settings import ScoringSettings


class Engine(ABC):
    ready: Ready

    def __init__(self, settings: ScoringSettings, role: Literal["post", "video"]) -> None:
        self.settings = settings
        self.folder = find_model(getattr(settings, f"{role}_model"), role)
        self.device = choose_device(settings.device)
        self.dtype = choose_dtype(self.device, settings.precision)
        # Each core takes whole batches. Threads that share one product all wait for the slowest,
        # and crawl as soon as Faust or the broker needs a core.
        torch.set_num_threads(1)
        self.cores = settings.threads or joblib.cpu_count(only_physical_cores=True)
        self.threads = ThreadPoolExecutor(self.cores)
        self.map_batches: Map = self.threads.map if self.device.type == "cpu" else map

    @abstractmethod
    def answer(self, jobs: list[Any]) -> Answer: ...

    def check(self) -> None:
        """Run a job known to be good: a warm-up, and a test of the system."""
        picture = io.BytesIO()
        Image.new("RGB", (8, 8)).save(picture, "PNG")
        self.answer([Job("A first post.", (picture.getvalue(),) * self.ready.reads_images)])

    def describe(self, kind: str, labels: list[str], *, reads_images: bool) -> Ready:
        model, settings = digest(self.folder), self.settings
        limits = (settings.max_image_pixels, settings.max_video_pixels, settings.max_video_seconds)
        return Ready(
            model=f"{kind}@{model[:8]}",
            engine=f"{model} {self.device.type} {self.dtype} {limits}",
            description=f"{self.device} in {str(self.dtype).removeprefix('torch.')}",
            labels=labels,
            reads_images=reads_images,
        )

    def decode(self, data: bytes, size: int) -> list[Image.Image] | str:
        """An image's frames, or why it has none."""
        try:
            return decode_image(data, size, self.settings.max_image_pixels)
        except ImageError as error:
            return str(error)
