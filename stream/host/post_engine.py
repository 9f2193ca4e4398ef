"""Jobs to verdicts with the post model."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from moodstream.models.images.decoding import LARGE_PIXELS
from moodstream.models.images.image_text import joined_messages
from moodstream.models.post.readout import is_settled, read_out, read_targets
from moodstream.models.post.rows import Outputs, Row, inputs_of, picture_of, windows_to_read
from moodstream.models.post.spec import PostSpec
from moodstream.models.runtime.choice import load_runtime
from moodstream.models.store.folder import read_spec
from moodstream.models.text.tokens import Tokenised
from moodstream.models.text.windows import Window
from moodstream.stream.host.engine import Engine
from moodstream.stream.host.image_features import FeaturesByDigest, ImageFeatureCache, ImageFeatures
from moodstream.stream.host.protocol import Answer, Deferred, Job, Request, Verdict
from moodstream.stream.host.time_slicer import TimeSlicer
from moodstream.stream.settings import ScoringSettings

# A job with more than this does not share a batch.
BATCHED_CHARS = 2000
BATCHED_PICTURES = 4
# A job alone takes the cores for about a tenth of a second at a time, and then queues again.
TOKENS_PER_CORE = 512
# However many such jobs there are, a batch finds only this many of their turns ahead of it.
TURNS_AT_ONCE = 2


class _Content(NamedTuple):
    """What the model reads of one job."""

    windows: list[Window]
    images: list[tuple[bytes, ImageFeatures]]
    text: Tokenised
    image_text: str
    modalities: list[str]
    has_words: bool


class PostEngine(Engine):
    """Several threads may call `answer` at once. Their work meets in one queue for the cores."""

    def __init__(self, settings: ScoringSettings) -> None:
        super().__init__(settings, "post")
        spec = self._spec = read_spec(self.folder, PostSpec)
        self._runtime, self._reader, description = load_runtime(
            self.folder, settings.device, settings.precision, self.threads.map, self.cores
        )
        text, image = spec.architecture.text, spec.architecture.image
        self._rows_in_a_turn = max(TOKENS_PER_CORE // (text.window if text else 1), 1) * self.cores
        reads = bool(settings.image_text and text and image)
        self._images = ImageFeatureCache(
            self._runtime,
            image.size if image else 0,
            reads,
            settings.max_image_pixels,
            self.cores,
            self.threads.map,
        )
        self._lone_turns = ThreadPoolExecutor(TURNS_AT_ONCE)
        self._words_first = bool(spec.architecture.gate) and not settings.see_every_picture
        description += ", reading the words in pictures" * reads
        description += ", seeing those that can change a label" * self._words_first
        self.ready = self.describe("mlfc", spec.labels, description, reads_images=bool(image))

    def check(self) -> None:
        super().check()
        self._images.check()

    def answer(self, request: Request, progress: Callable[[], None] = lambda: None) -> Answer:
        slicer = TimeSlicer(self._lone_turns if request.alone else None, progress)
        deferred = [not request.alone and self._is_costly(job) for job in request.jobs]
        jobs = [job for job, later in zip(request.jobs, deferred, strict=True) if not later]
        features = self._images.read((picture for job in jobs for picture in job.pictures), slicer)
        with slicer.stage("tokenise"):
            contents = slicer.take(partial(self._contents, features=features), jobs)
        verdicts = map(
            partial(self._verdict, features), jobs, contents, self._outputs(contents, slicer)
        )
        with slicer.stage("forward"):
            replies = [Deferred() if later else next(verdicts) for later in deferred]
        return Answer(replies, slicer.seconds, self._runtime.memory_bytes())

    def _outputs(self, contents: list[_Content], slicer: TimeSlicer) -> list[list[Outputs]]:
        """Words go first, since they often spare the image backbone, which costs far more."""
        words = {
            at: [*map(Row, content.windows)]
            for at, content in enumerate(contents)
            if not content.images or (self._words_first and any(content.windows))
        }
        outputs = self._run(words, slicer)
        pictured = {
            at: content
            for at, content in enumerate(contents)
            if content.images and not (at in outputs and is_settled(self._spec, outputs[at]))
        }
        wanted = {key: image for content in pictured.values() for key, image in content.images}
        regions, rows = self._images.regions(wanted, slicer), {}
        for at, content in pictured.items():
            picture = picture_of(np.concatenate([regions[key] for key, _ in content.images]))
            rows[at] = [Row(window, picture) for window in content.windows]
        outputs |= self._run(rows, slicer)
        return [outputs[at] for at in range(len(contents))]

    def _run(self, jobs: dict[int, list[Row]], slicer: TimeSlicer) -> dict[int, list[Outputs]]:
        with slicer.stage("forward"):
            turns = slicer.turns(
                [row for rows in jobs.values() for row in rows], self._rows_in_a_turn
            )
            outputs = (found for turn in turns for found in slicer.take(self._runtime.run, turn))
            return {at: [*islice(outputs, len(rows))] for at, rows in jobs.items()}

    def _is_costly(self, job: Job) -> bool:
        return (
            len(job.text or "") > BATCHED_CHARS
            or len(job.pictures) > BATCHED_PICTURES
            or any(self._images.decoder.pixels(picture) > LARGE_PIXELS for picture in job.pictures)
        )

    def _contents(self, jobs: list[Job], features: FeaturesByDigest) -> list[_Content]:
        texts = self._tokenise([job.text or "" for job in jobs], [job.targets for job in jobs])
        return [self._content(job, text, features) for job, text in zip(jobs, texts, strict=True)]

    def _tokenise(self, texts: list[str], targets: Any = None) -> list[Tokenised]:
        if self._reader is None:
            return [Tokenised([], False, [])] * len(texts)
        return self._reader.read(texts, targets)

    def _content(self, job: Job, text: Tokenised, features: FeaturesByDigest) -> _Content:
        """It has no windows if the job holds nothing that this model reads."""
        own = [
            (p.digest, image)
            for p in job.pictures
            if isinstance(image := features[p.digest], ImageFeatures)
        ]
        windows = windows_to_read(text.windows if job.text else [], text.has_words, bool(own))
        modalities = ["text"] * any(windows) + ["image"] * bool(own)
        if not own:
            return _Content(windows, [], text, "", modalities, text.has_words)
        if image_text := joined_messages(image.words.text for _, image in own):
            # In windows of their own, so that a caption such as "look at this" weighs nothing.
            (shown,) = self._tokenise([image_text])
            windows = [*filter(None, windows), *shown.windows] if shown.has_words else windows
        return _Content(windows, own, text, image_text, modalities, any(windows))

    def _verdict(
        self, features: FeaturesByDigest, job: Job, content: _Content, outputs: list[Outputs]
    ) -> Verdict:
        found = (features[picture.digest] for picture in job.pictures)
        failed = {at: cause for at, cause in enumerate(found) if isinstance(cause, str)}
        if not outputs:
            return Verdict(self.ready.model, [], {}, failed)
        inputs = inputs_of(any(content.windows), bool(content.images))
        fields = read_out(self._spec, outputs, inputs, content.has_words)
        if content.image_text:
            fields["image_text"] = content.image_text
        targets = read_targets(self._spec, outputs, content.text.targets)
        unread = any(image.words.unread for _, image in content.images)
        return Verdict(self.ready.model, content.modalities, fields, failed, targets, unread)
