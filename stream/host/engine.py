"""What the engines inside a model process share."""

import io
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

from PIL import Image

from moodstream.models.images.decoding import ImageError, decode_image
from moodstream.models.runtime.hardware import allowed_cores
from moodstream.models.store.folder import digest, find_model
from moodstream.stream.host.protocol import Answer, Job, Ready
from moodstream.stream.settings import ScoringSettings


class Engine(ABC):
    ready: Ready

    def __init__(self, settings: ScoringSettings, role: Literal["post", "video"]) -> None:
        self.settings = settings
        self.folder = find_model(getattr(settings, f"{role}_model"), role)
        # Each core takes whole batches. Threads that share one product all wait for the slowest,
        # and crawl as soon as Faust or the broker needs a core.
        self.cores = settings.threads or allowed_cores()
        self.threads = ThreadPoolExecutor(self.cores)

    def prepare(self, jobs: list[Any]) -> Any:
        """The work that needs no model. It runs while the batch before is answered."""
        return jobs

    @abstractmethod
    def answer(self, prepared: Any) -> Answer: ...

    def check(self) -> None:
        """Run a job known to be good: a warm-up, and a test of the system."""
        picture = io.BytesIO()
        Image.new("RGB", (8, 8)).save(picture, "PNG")
        job = Job("A first post.", (picture.getvalue(),) * self.ready.reads_images)
        self.answer(self.prepare([job]))

    def describe(
        self, kind: str, labels: list[str], description: str, *, reads_images: bool
    ) -> Ready:
        model, settings = digest(self.folder), self.settings
        limits = (settings.max_image_pixels, settings.max_video_pixels, settings.max_video_seconds)
        return Ready(
            model=f"{kind}@{model[:8]}",
            engine=f"{model} {description} {limits}",
            description=description,
            labels=labels,
            reads_images=reads_images,
        )

    def decode(self, data: bytes, size: int) -> list[Image.Image] | str:
        """An image's frames, or why it has none."""
        try:
            return decode_image(data, size, self.settings.max_image_pixels)
        except ImageError as error:
            return str(error)
