"""The delivery guarantee: every record gets its output before its offset can be committed."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from cachetools import TTLCache
from faust.types import Message

from moodstream.feeds.events import Event, id_of
from moodstream.feeds.posts import Post, Rejected
from moodstream.records.results import Result
from moodstream.stream import metrics
from moodstream.stream.in_flight import InFlight
from moodstream.stream.kafka.batches import UNREADABLE
from moodstream.stream.kafka.headers import origin_of
from moodstream.stream.kafka.ledger import OffsetLedger
from moodstream.stream.kafka.writer import LeaseLost
from moodstream.stream.pipeline.scorer import Scorer
from moodstream.stream.service.input_topics import InputTopic
from moodstream.stream.service.lease import PartitionLease
from moodstream.stream.service.outputs import Outputs
from moodstream.stream.settings import WorkerSettings

# How long, and for how many clips, an edit follows its original through `videos`.
FOLLOW_SECONDS, MOST_FOLLOWED = 3600, 50_000


class _Countdown:
    """Calls `then` when the last part is done. Its maker holds one part until all have begun."""

    def __init__(self, then: Callable[[], object]) -> None:
        self._then, self._left = then, 1

    def begin(self) -> Callable[[], None]:
        self._left += 1
        return self.done

    def done(self) -> None:
        self._left -= 1
        if not self._left:
            self._then()


class Delivery:
    def __init__(
        self,
        settings: WorkerSettings,
        source: InputTopic,
        scorer: Scorer,
        outputs: Outputs,
        on_fatal: Callable[[BaseException], None],
    ) -> None:
        self._settings, self._scorer, self._outputs = settings, scorer, outputs
        self._source, self._on_fatal = source, on_fatal
        self._local, self._remote = InFlight(source.in_flight), InFlight(source.downloads_in_flight)
        self._consumed = metrics.CONSUMED.labels(source.topic)
        self._latest_with_id: dict[str, asyncio.Task[bool]] = {}
        self._moved = TTLCache[int, bool](MOST_FOLLOWED, FOLLOW_SECONDS)
        self.in_flight: set[asyncio.Task[bool]] = set()
        self.finished = 0

    @property
    def waits_for_model(self) -> bool:
        """That wait has its own deadline, after which the post at fault gets its error."""
        model = self._scorer.post_model if self._source.moves_video else self._scorer.video_model
        return model.requests_in_progress > 0

    async def accept(
        self, records: Iterable[Message], ledger: OffsetLedger, lease: PartitionLease
    ) -> None:
        """Start on each record as soon as there is room. Call in the order of reading."""

        def finish(record: Message) -> None:
            ledger.finish(record.tp, record.offset)
            self._consumed.inc()

        for record in records:
            if not ledger.begin(record.tp, record.offset):
                continue
            # The record stays in the ledger until its last event is done. Most have one.
            parts = _Countdown(partial(finish, record))
            if len(events := await self._parse(record)) > 1:
                ledger.divide(record.tp, record.offset)
            for event in events:
                await self._start(record, event, len(events), lease, parts.begin())
            if not events:  # a tombstone, or an event that is no post
                metrics.POSTS.labels("skipped", "").inc()
            self.finished += 1
            parts.done()

    async def _start(
        self,
        record: Message,
        event: Event,
        parts: int,
        lease: PartitionLease,
        finish_part: Callable[[], None],
    ) -> None:
        room = self._remote if self._downloads(event) else self._local
        await room.enter(size := len(record.value or b"") // parts)
        post_id = id_of(event) or origin_of(record)
        earlier = self._latest_with_id.get(post_id)
        task = asyncio.create_task(self._deliver(record, event, post_id, earlier, parts, lease))
        self._latest_with_id[post_id] = task
        self.in_flight.add(task)
        task.add_done_callback(partial(self._on_done, post_id, room, size, finish_part))

    def _on_done(
        self,
        post_id: str,
        room: InFlight,
        size: int,
        finish_part: Callable[[], None],
        task: "asyncio.Task[bool]",
    ) -> None:
        room.leave(size)
        self.in_flight.remove(task)
        if self._latest_with_id.get(post_id) is task:
            del self._latest_with_id[post_id]
        if task.cancelled():
            return
        if error := task.exception():
            self._on_fatal(error)
            return
        self.finished += 1
        if task.result():
            finish_part()

    def _downloads(self, event: Event) -> bool:
        if not isinstance(event, Post):
            return False
        if event.video:
            return bool(event.video.url) and not self._source.moves_video
        return any(image.url for image in event.images or ())

    def _moves(self, post: Post, post_id: str) -> bool:
        """Scored here, an edit without the video would be overwritten by its slower original."""
        if not self._source.moves_video:
            return False
        if post.video:
            self._moved[hash(post_id)] = True
        return hash(post_id) in self._moved

    async def _parse(self, message: Message) -> list[Event]:
        if message.value is None:
            return []
        if message.value == UNREADABLE:
            return [Rejected("limit_exceeded", f"the record cannot be read {UNREADABLE.decode()}")]
        if len(message.value) > (limit := self._settings.max_record_bytes):
            return [Rejected("limit_exceeded", f"the record is over the limit of {limit:,} bytes")]
        return await self._scorer.parse(message.value)

    async def _deliver(
        self,
        message: Message,
        event: Event,
        post_id: str,
        earlier: "asyncio.Task[bool] | None",
        parts: int,
        lease: PartitionLease,
    ) -> bool:
        """False if it is left to a successor, which may find the verdict in the cache."""
        outcome: Result | Event = event
        if isinstance(event, Post) and not self._moves(event, post_id):
            outcome = await self._scorer.score(event, post_id)
        if earlier is not None:
            await earlier  # an edit's result must follow the one that it replaces
        write = partial(self._outputs.write, event, whole_record=parts == 1)
        with suppress(LeaseLost):
            try:
                await write(outcome, post_id, message, lease.lasts)
            except LeaseLost:
                raise
            except Exception as error:
                # If the writer itself is broken, this second write raises too, and ends the worker.
                await write(
                    await self._scorer.reject_or_raise(error), post_id, message, lease.lasts
                )
            return True
        return False
