"""What the engines inside a model process share."""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from PIL import Image

from moodstream.models.runtime.hardware import allowed_cores
from moodstream.models.store.folder import digest, find_model
from moodstream.stream.host.protocol import Answer, Job, Picture, Ready, Request, Role
from moodstream.stream.settings import ScoringSettings


class Engine(ABC):
    ready: Ready
    expects_pictures = False

    def __init__(self, settings: ScoringSettings, role: Role) -> None:
        self.settings = settings
        self.folder = find_model(getattr(settings, f"{role}_model"), role)
        # Each core takes whole batches. Threads that share one product all wait for the slowest,
        # and crawl as soon as Faust or the broker needs a core.
        self.cores = settings.threads or allowed_cores()
        self.threads = ThreadPoolExecutor(self.cores)

    @abstractmethod
    def answer(self, request: Request, progress: Callable[[], None] = lambda: None) -> Answer:
        """Call `progress` between the steps of long work."""

    def check(self) -> None:
        """Run a job known to be good: a warm-up, and a test of the system."""
        file = io.BytesIO()
        Image.new("RGB", (8, 8)).save(file, "PNG")
        # A new digest, so that no memory of the picture answers for the model.
        pictures = (Picture(os.urandom(32), file.getvalue()),) * self.expects_pictures
        # Also without words, which might leave the picture unseen.
        texts = ["A first post.", *[None] * self.expects_pictures]
        self.answer(Request([Job(text, pictures) for text in texts], alone=True))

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
