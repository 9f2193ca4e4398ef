"""Jobs to verdicts with the post model."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache

from moodstream.models.images.decoding import LARGE_PIXELS
from moodstream.models.post.readout import read_out, read_target
from moodstream.models.post.rows import Outputs, Row, picture_of, windows_to_read
from moodstream.models.post.spec import PostSpec
from moodstream.models.runtime.choice import load_runtime
from moodstream.models.store.folder import read_spec
from moodstream.models.text.tokens import Tokenised
from moodstream.stream.host.engine import Engine
from moodstream.stream.host.pictures import PictureDecoder
from moodstream.stream.host.protocol import Answer, Deferred, Job, Request, Verdict
from moodstream.stream.settings import ScoringSettings

# One picture often comes with many texts, and it costs as much as twenty of them.
REMEMBERED_IMAGE_BYTES = 8 * 1024 * 1024
# A job with more than this does not share a batch.
BATCHED_CHARS = 2000
BATCHED_PICTURES = 4
# A job alone takes the cores for about a tenth of a second at a time, and then queues again.
TOKENS_PER_CORE = 512
# However many such jobs there are, a batch finds only this many of their turns ahead of it.
TURNS_AT_ONCE = 2

T = TypeVar("T")
Seen = dict[bytes, np.ndarray | str]  # by digest: [frames, regions, width], or why there is none


class _Pace:
    """How one request takes its turns at the cores, and how long its stages took."""

    def __init__(self, queue: Executor | None, progress: Callable[[], None]) -> None:
        """A batch has no `queue`: it goes at once, and in one turn."""
        self._queue, self._progress = queue, progress
        self.seconds: dict[str, Any] = Counter()

    def turns(self, items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
        size = size if self._queue else max(len(items), 1)
        for start in range(0, len(items), size):
            if start:
                self._progress()
            yield items[start : start + size]

    def take(self, work: Callable[[Any], T], turn: object) -> T:
        return self._queue.submit(work, turn).result() if self._queue else work(turn)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - started


class PostEngine(Engine):
    """Several threads may call `answer` at once. Their work meets in one queue for the cores."""

    def __init__(self, settings: ScoringSettings) -> None:
        super().__init__(settings, "post")
        spec = self._spec = read_spec(self.folder, PostSpec)
        self._runtime, self._reader, description = load_runtime(
            self.folder, settings.device, settings.precision, self.threads.map
        )
        image = spec.architecture.image
        window = text.window if (text := spec.architecture.text) else 1
        self._rows_in_a_turn = max(TOKENS_PER_CORE // window, 1) * self.cores
        size = image.size if image else 0
        self._decoder = PictureDecoder(size, settings.max_image_pixels, self.cores)
        self._remembered: LRUCache[bytes, np.ndarray] = LRUCache(
            REMEMBERED_IMAGE_BYTES, getsizeof=lambda regions: regions.nbytes
        )
        self._remembering = threading.Lock()
        self._lone_turns = ThreadPoolExecutor(TURNS_AT_ONCE)
        self.ready = self.describe("mlfc", spec.labels, description, reads_images=bool(image))

    def answer(self, request: Request, progress: Callable[[], None] = lambda: None) -> Answer:
        pace = _Pace(self._lone_turns if request.alone else None, progress)
        deferred = [not request.alone and self._is_costly(job) for job in request.jobs]
        jobs = [job for job, later in zip(request.jobs, deferred, strict=True) if not later]
        seen = self._see(jobs, pace)
        with pace.stage("tokenise"):
            texts = pace.take(self._tokenise, jobs)
        rows = [_rows(job, text, seen) for job, text in zip(jobs, texts, strict=True)]
        with pace.stage("forward"):
            turns = pace.turns([row for found in rows for row in found], self._rows_in_a_turn)
            outputs = (found for turn in turns for found in pace.take(self._runtime.run, turn))
            verdicts = (
                self._verdict(job, text, found, [*islice(outputs, len(found))], seen)
                for job, text, found in zip(jobs, texts, rows, strict=True)
            )
            replies = [Deferred() if later else next(verdicts) for later in deferred]
        return Answer(replies, pace.seconds, self._runtime.memory_bytes())

    def _is_costly(self, job: Job) -> bool:
        return (
            len(job.text or "") > BATCHED_CHARS
            or len(job.pictures) > BATCHED_PICTURES
            or any(self._decoder.pixels(picture) > LARGE_PIXELS for picture in job.pictures)
        )

    def _see(self, jobs: list[Job], pace: _Pace) -> Seen:
        pictures = {picture.digest: picture for job in jobs for picture in job.pictures}
        with self._remembering:
            seen: Seen = {key: self._remembered[key] for key in pictures if key in self._remembered}
        new = [picture for key, picture in pictures.items() if key not in seen]
        for turn in pace.turns(new, self.cores):
            with pace.stage("decode"):
                decoded = self._decoder.decode(turn)
            with pace.stage("images"):
                frames = [frame for found in decoded if isinstance(found, list) for frame in found]
                regions = iter(pace.take(self._runtime.see, frames) if frames else ())
            for picture, found in zip(turn, decoded, strict=True):
                if isinstance(found, str):
                    seen[picture.digest] = found
                    continue
                own = seen[picture.digest] = np.array([*islice(regions, len(found))])
                with self._remembering:
                    self._remembered[picture.digest] = own
        return seen

    def _tokenise(self, jobs: list[Job]) -> list[Tokenised]:
        if self._reader is None:
            return [Tokenised([], False, [])] * len(jobs)
        return self._reader.read([job.text or "" for job in jobs], [job.targets for job in jobs])

    def _verdict(
        self, job: Job, text: Tokenised, rows: list[Row], outputs: list[Outputs], seen: Seen
    ) -> Verdict:
        found = (seen[picture.digest] for picture in job.pictures)
        failed = {at: cause for at, cause in enumerate(found) if isinstance(cause, str)}
        if not rows:
            return Verdict(self.ready.model, [], {}, failed)
        fields = read_out(self._spec, outputs, inputs := rows[0].inputs, text.has_words)
        targets = [read_target(self._spec, outputs, places) for places in text.targets]
        return Verdict(self.ready.model, inputs.split("+"), fields, failed, targets)


def _rows(job: Job, text: Tokenised, seen: Seen) -> list[Row]:
    """None if the job holds nothing that this model reads."""
    frames = [f for p in job.pictures if not isinstance(f := seen[p.digest], str)]
    picture = picture_of(np.concatenate(frames)) if frames else None
    windows = windows_to_read(text.windows if job.text else [], text.has_words, bool(frames))
    return [Row(window, picture) for window in windows]
