"""Which topic each outcome goes to. A call returns once the broker has everything."""

import time

from faust.types import Message

from moodstream.feeds.events import Event
from moodstream.feeds.posts import Deleted, Post, Rejected, to_json
from moodstream.records.results import Result, Source, failure
from moodstream.stream import metrics
from moodstream.stream.kafka.headers import Arrival, arrival_of, carried_headers
from moodstream.stream.kafka.writer import RecordTooLarge, Wanted, Writer
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.storing.recorder import Recorder

_PRODUCE_SECONDS = metrics.STAGE.labels("produce")


class Outputs:
    def __init__(self, settings: WorkerSettings, writer: Writer, recorder: Recorder) -> None:
        self._settings, self._writer, self._recorder = settings, writer, recorder

    async def write(
        self,
        event: Event,
        outcome: Result | Event,
        post_id: str,
        message: Message,
        wanted: Wanted,
        *,
        whole_record: bool,
    ) -> None:
        """An `outcome` that is a Post is on its way to `videos`."""
        started = time.perf_counter()
        try:
            if isinstance(outcome, Result):
                assert isinstance(event, Post)
                await self._result(event, outcome, message, wanted)
            elif isinstance(outcome, Post):
                await self._move(outcome, post_id, message, whole_record, wanted)
            elif isinstance(outcome, Deleted):
                topic = self._settings.deletes_topic
                await self._writer.write(topic, post_id, to_json(outcome), wanted=wanted)
                metrics.POSTS.labels("deleted", "").inc()
        except RecordTooLarge as error:
            outcome = Rejected("output_rejected", f"the output is too large for the topic {error}")
        if isinstance(outcome, Rejected):
            await self._error(outcome, post_id, message, wanted)
        _PRODUCE_SECONDS.observe(time.perf_counter() - started)
        if not isinstance(outcome, Post):
            metrics.LATENCY.observe(max(time.time() - message.timestamp, 0))

    async def _result(self, post: Post, result: Result, message: Message, wanted: Wanted) -> None:
        if self._settings.result_text and post.text:
            result.text = post.text
        topic = self._settings.sentiment_topic
        await self._writer.write(topic, result.id, to_json(result), wanted=wanted)
        await self._recorder.record(post, result, _arrival(message))
        metrics.POSTS.labels("scored", result.label).inc()
        for warning in result.warnings:
            metrics.WARNINGS.labels(warning.code).inc()

    async def _move(
        self, post: Post, post_id: str, message: Message, whole_record: bool, wanted: Wanted
    ) -> None:
        value = message.value if whole_record and message.value else to_json(post)
        headers = carried_headers(None if post.id else post_id, _arrival(message))
        await self._writer.write(self._settings.videos_topic, post_id, value, headers, wanted)
        metrics.POSTS.labels("moved", "").inc()

    async def _error(
        self, rejected: Rejected, post_id: str, message: Message, wanted: Wanted
    ) -> None:
        record = failure(rejected, message.value or b"", post_id)
        record.source = Source(message.topic, message.partition, message.offset)
        await self._writer.write(
            self._settings.errors_topic, post_id, to_json(record), wanted=wanted
        )
        metrics.POSTS.labels("rejected", "").inc()
        metrics.ERRORS.labels(rejected.code).inc()


def _arrival(message: Message) -> Arrival:
    """Faust gives timestamps in seconds."""
    return arrival_of(message.headers, round(message.timestamp * 1000), message.offset)
