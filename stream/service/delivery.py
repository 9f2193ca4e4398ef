"""The delivery guarantee: every record gets its output before its offset can be committed."""

import asyncio
import time
from collections.abc import Callable

from faust.types import EventT, Message

from feeds.posts import Post, Rejected, parse_post, to_json
from stream import metrics
from stream.records import Result, Source, failure
from stream.scoring.scorer import Scorer
from stream.service.lanes import Lane
from stream.service.ledger import OffsetLedger
from stream.settings import WorkerSettings
from stream.window import Window
from stream.writer import RecordTooLarge, Writer

# Holds the id of a moved post that has none of its own: the place where it was first read.
ORIGIN_HEADER = "moodstream-origin"
ORIGIN_BYTES = 300
BYTES_IN_FLIGHT = 64 * 1024 * 1024

_PRODUCE_SECONDS = metrics.STAGE.labels("produce")


class Delivery:
    def __init__(
        self,
        settings: WorkerSettings,
        lane: Lane,
        scorer: Scorer,
        writer: Writer,
        on_fatal: Callable[[BaseException], None],
    ) -> None:
        self._settings, self._scorer, self._writer = settings, scorer, writer
        self._lane, self._on_fatal = lane, on_fatal
        self._local = Window(lane.in_flight, BYTES_IN_FLIGHT)
        self._remote = Window(lane.downloads_in_flight, BYTES_IN_FLIGHT)
        self._latest_with_id: dict[str, asyncio.Task[None]] = {}
        self.in_flight: set[asyncio.Task[None]] = set()
        self.finished = 0

    async def accept(self, event: EventT, ledger: OffsetLedger) -> None:
        """Start on a record, as soon as there is room. Call in the order of reading."""
        message = event.message
        ledger.begin(message.tp, message.offset)
        parsed = self._parse(message)
        remote = isinstance(parsed, Post) and self._downloads(parsed)
        window, size = self._remote if remote else self._local, len(message.value or b"")
        await window.enter(size)
        post_id = _id_of(parsed, message)
        earlier = self._latest_with_id.get(post_id)

        async def process() -> None:
            await self._deliver(message, parsed, post_id, earlier)
            ledger.finish(message.tp, message.offset)
            event.ack()
            self.finished += 1

        def on_done(task: asyncio.Task[None]) -> None:
            window.leave(size)
            self.in_flight.remove(task)
            if self._latest_with_id.get(post_id) is task:
                del self._latest_with_id[post_id]
            if not task.cancelled() and (error := task.exception()):
                self._on_fatal(error)

        task = self._latest_with_id[post_id] = asyncio.create_task(process())
        self.in_flight.add(task)
        task.add_done_callback(on_done)

    def _downloads(self, post: Post) -> bool:
        if post.video:
            return bool(post.video.url) and not self._lane.moves_video_to
        return any(image.url for image in post.images or ())

    def _parse(self, message: Message) -> Post | Rejected | None:
        if message.value is None:
            return None
        if len(message.value) > (limit := self._settings.max_record_bytes):
            return Rejected("limit_exceeded", f"the record is over the limit of {limit:,} bytes")
        try:
            return parse_post(message.value, self._settings)
        except Rejected as rejected:
            return rejected

    async def _deliver(
        self,
        message: Message,
        parsed: Post | Rejected | None,
        post_id: str,
        earlier: "asyncio.Task[None] | None",
    ) -> None:
        if parsed is None:  # a tombstone
            metrics.POSTS.labels("skipped", "").inc()
            return
        outcome: Result | Post | Rejected = parsed
        if isinstance(parsed, Post) and not (parsed.video and self._lane.moves_video_to):
            try:
                outcome = await self._scorer.score(parsed, post_id)
            except Rejected as rejected:
                outcome = rejected
        if earlier is not None:
            await earlier  # an edit's result must follow the one that it replaces
        try:
            if isinstance(outcome, Post):
                await self._move(outcome, message, post_id)
                return
            if isinstance(outcome, Result):
                await self._write_result(outcome)
        except RecordTooLarge as error:
            outcome = Rejected("output_rejected", f"the output is too large for the topic {error}")
        if isinstance(outcome, Rejected):
            await self._write_error(outcome, message, post_id)
        metrics.LATENCY.observe(max(time.time() - message.timestamp, 0))

    async def _move(self, post: Post, message: Message, post_id: str) -> None:
        assert self._lane.moves_video_to is not None and message.value is not None
        headers = [] if post.id else [(ORIGIN_HEADER, post_id.encode())]
        await self._writer.write(self._lane.moves_video_to, post_id, message.value, headers)
        metrics.POSTS.labels("moved", "").inc()

    async def _write(self, topic: str, key: str, value: bytes) -> None:
        started = time.perf_counter()
        await self._writer.write(topic, key, value)
        _PRODUCE_SECONDS.observe(time.perf_counter() - started)

    async def _write_result(self, result: Result) -> None:
        await self._write(self._settings.sentiment_topic, result.id, to_json(result))
        metrics.POSTS.labels("scored", result.label).inc()
        for warning in result.warnings:
            metrics.WARNINGS.labels(warning.code).inc()

    async def _write_error(self, rejected: Rejected, message: Message, post_id: str) -> None:
        record = failure(rejected, message.value or b"", post_id)
        record.source = Source(message.topic, message.partition, message.offset)
        await self._write(self._settings.errors_topic, post_id, to_json(record))
        metrics.POSTS.labels("rejected", "").inc()
        metrics.ERRORS.labels(rejected.code).inc()


def _id_of(parsed: Post | Rejected | None, message: Message) -> str:
    given = parsed.post_id if isinstance(parsed, Rejected) else parsed.id if parsed else None
    origin = dict(message.headers or ()).get(ORIGIN_HEADER) or b""
    return (
        given
        or origin[:ORIGIN_BYTES].decode(errors="replace")
        or f"{message.topic}:{message.partition}:{message.offset}"
    )
