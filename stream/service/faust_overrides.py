"""Every change to Faust's own behaviour. Each has a test in `test_faust_overrides.py`."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Mapping
from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.errors import KafkaError, OffsetMetadataTooLargeError
from aiokafka.structs import OffsetAndMetadata
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage, Message

from moodstream.stream import metrics
from moodstream.stream.kafka.commits import stamped
from moodstream.stream.kafka.ledger import OffsetLedger
from moodstream.stream.kafka.positions import seek_to_committed, subscribed_topic_id
from moodstream.stream.kafka.topic_ids import Topic
from moodstream.stream.service.lease import PartitionLease

log = logging.getLogger(__name__)

COMMIT_PATIENCE_SECONDS = 3
# A crash repeats what was finished since the last commit, and at full speed a second is thousands.
RECORDS_PER_COMMIT = 256
# The whole group stands still while one member finishes its posts, and one post can take minutes.
HANDOVER_SECONDS = 5


class Fetch(ConsumerMessage):
    """All the records of one fetch, as one message. Faust spends more on each than we do."""

    def __init__(self, records: list[Message]) -> None:
        last = records[-1]
        place = last.topic, last.partition, last.offset, last.timestamp, last.timestamp_type
        super().__init__(*place, None, None, b"", None, generation_id=last.generation_id)
        self.records = records


class ConsumerThread(driver.AIOKafkaConsumerThread):
    consumer: "Consumer"

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        # Faust would read posts from aborted transactions.
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"
        # Compressed, a record may be far above the topic's limit. Buffer only enough to reject it.
        kept = self.consumer.max_record_bytes + 1
        consumer._value_deserializer = lambda value: value and value[:kept]
        consumer._key_deserializer = lambda _: None
        return consumer

    async def on_start(self) -> None:
        await super().on_start()
        coordinator = self._ensure_consumer()._coordinator
        send_heartbeat = coordinator._do_heartbeat

        async def send_and_report() -> bool:
            sent_at, lease = time.monotonic(), self.consumer.lease
            if is_member := await send_heartbeat():
                self.parent_loop.call_soon_threadsafe(lease.extend, sent_at)
            return is_member

        coordinator._do_heartbeat = send_and_report

    async def seek_to_committed(self) -> Mapping[TP, int]:
        def report(*reset: Any) -> None:
            self.parent_loop.call_soon_threadsafe(self.consumer.on_position_reset, *reset)

        client, topic_id = self._ensure_consumer(), self.consumer.topic_id
        found = await self.call_thread(seek_to_committed, client, topic_id, report)
        for tp, (_, finished) in found.items():
            self.consumer.ledger.inherit(tp, finished)
        return {tp: offset for tp, (offset, _) in found.items()}

    async def commit_marks(self, marks: Mapping[TP, OffsetAndMetadata]) -> bool:
        # Faust crashes on a failed commit. The next cycle can simply try again.
        offsets = {driver.ensure_aiokafka_TP(tp): mark for tp, mark in marks.items()}
        try:
            # aiokafka retries for ever if a partition is gone, and the rebalance would wait for it.
            async with asyncio.timeout(COMMIT_PATIENCE_SECONDS):
                await self._ensure_consumer().commit(offsets)
        except (KafkaError, TimeoutError) as error:
            log.warning("A commit failed and will be repeated: %s", type(error).__name__)
            self.consumer.lists_finished &= not isinstance(error, OffsetMetadataTooLargeError)
            return False
        return True


class Consumer(driver.Consumer):
    """Commits by the ledger, not by Faust's acks.

    Faust acks the records that it drops during a rebalance, and passes only one gap in the
    offsets with each commit.
    """

    max_record_bytes: int
    _thread: ConsumerThread

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.ledger, self.lease = (
            OffsetLedger(),
            PartitionLease(self.app.conf.broker_session_timeout),
        )
        self._fetched: dict[TP, range] = {}
        self._confirmed: dict[TP, OffsetAndMetadata] = {}
        self._log_starts: dict[TP, int] = {}
        self.topic_id = ""  # of the topic that the ledger's offsets belong to
        self.fetch_pause_seconds = self._fetch_at = 0.0
        self._joining = False
        self.lists_finished = True  # until a broker refuses so long a commit
        self._read_since_commit, self._committing, self._commit_failed = 0, asyncio.Lock(), False

    def on_topic_changed(self, name: str, topic: Topic) -> None:
        """aiokafka sees only a change in the number of partitions, and keeps its positions."""
        client = self._thread._ensure_consumer()
        if name in client.subscription():
            self._thread.thread_loop.call_soon_threadsafe(client._client.force_metadata_update)
            if topic.id != self.topic_id:
                self._thread.thread_loop.call_soon_threadsafe(client._coordinator.request_rejoin)

    def on_position_reset(self, tp: TP, left: int | None, first: int) -> None:
        """Kafka does not hold the position `left`, so reading goes on from `first`."""
        known, self._log_starts[tp] = self._log_starts.get(tp, 0), first
        if left is None:
            return
        if first < left:  # the log has shrunk, and Faust would drop its new records as repeats
            self.ledger.inherit(tp, ())
            self._read_offset[tp] = self._committed_offset[tp] = None
        elif (lost := first - max(left, known)) > 0:
            log.error("Kafka deleted %d records of %s:%d before they were read", lost, *tp)
            metrics.LOST.labels(tp.topic).inc(lost)

    def first_undelivered(self, tp: TP) -> int | None:
        """Where this partition's lag starts, or None until its position is known."""
        if fetched := self._fetched.get(tp):
            safe = self.ledger.safe_offset(tp)
            if safe is None or safe < fetched.stop:
                return fetched.start if safe is None else safe
        # All that was fetched is done. The position is also past any transaction markers.
        assignment = self._thread._ensure_consumer()._subscription.subscription.assignment
        state = assignment and assignment.state_value(driver.ensure_aiokafka_TP(tp))
        return state.position if state and state.has_valid_position else None

    def _new_consumer_thread(self) -> ConsumerThread:
        return ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        if self._read_since_commit >= RECORDS_PER_COMMIT:
            await self._commit_early()
        records = []
        async for tp, record in super().getmany(timeout):
            # Faust's own test for a repeat, which would drop or pass the whole fetch.
            if record.offset >= (self._read_offset[tp] or 0):
                self._read_offset[tp] = record.offset
                records.append(record)
        self._read_since_commit += len(records)
        if records:
            yield records[-1].tp, Fetch(records)

    async def _commit_early(self) -> None:
        """Reading waits for the commit before. A member that was dropped learns it from that."""
        async with self._committing:
            self._read_since_commit = 0
        if self._commit_failed:
            await asyncio.sleep(self.commit_interval)
        self.add_future(self.commit())

    async def _getmany(self, active_partitions: Any, timeout: float) -> Any:
        # Below the peak rate, Faust would fetch each record alone, at more cost than its scoring.
        await asyncio.sleep(pause := self._fetch_at - time.monotonic())
        found = await super()._getmany(active_partitions, timeout)
        caught_up = sum(map(len, found.values())) < self.app.conf.broker_max_poll_records
        # aiokafka fetches ahead, so what came during a pause is given only by the next call.
        self._fetch_at = time.monotonic() + self.fetch_pause_seconds * (caught_up and pause <= 0)
        return found

    def _to_message(self, tp: TP, record: Any) -> Any:
        first = self._fetched[tp].start if tp in self._fetched else record.offset
        self._fetched[tp] = range(first, record.offset + 1)
        return super()._to_message(tp, record)

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await super().on_partitions_revoked(revoked)
        deadline = time.monotonic() + HANDOVER_SECONDS
        while self.lease.is_certain and time.monotonic() < deadline:
            if self.ledger.all_finished:
                break
            await asyncio.sleep(0.02)
        self.lease.end()
        if not self.app.should_stop:  # or Faust has closed the client
            await self.commit()
        # A commit that is refused during the join makes aiokafka join again as a stranger. That
        # waits a session for its former self, while more such commits queue up behind it.
        async with self._committing:
            self._joining = True

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.stop_flow()  # after an empty assignment, Faust would read before it has sought
        client = self._thread._ensure_consumer()
        try:
            self.topic_id = await asyncio.wrap_future(
                asyncio.run_coroutine_threadsafe(
                    subscribed_topic_id(client), self._thread.thread_loop
                )
            )
        except KafkaError as error:  # aiokafka would only log it
            await self.app.crash(error)
            return
        # Reading restarts at the committed offsets. Records still in flight keep the old ledger.
        self.ledger, self._fetched, self._confirmed = OffsetLedger(), {}, {}
        self.lease = PartitionLease(self.app.conf.broker_session_timeout)
        self._log_starts, self._joining = {}, False
        await super().on_partitions_assigned(assigned, generation_id)

    async def commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        # In turns. Faust would take a commit under way for this one, though it may be the last.
        async with self._committing:
            self._acked.clear()
            self._acked_index.clear()
            if self._joining:
                return False
            confirmed, thread = self._confirmed, self._thread
            marks = {tp: self._mark(tp) for tp in self.assignment()}
            news = {tp: mark for tp, mark in marks.items() if mark and mark != confirmed.get(tp)}
            if committed := bool(news) and await thread.call_thread(thread.commit_marks, news):
                confirmed.update(news)
            self._commit_failed = bool(news) and not committed
            return committed

    def _mark(self, tp: TP) -> OffsetAndMetadata | None:
        # With the log's start committed, a successor counts every later loss, and no earlier one.
        known = {self.ledger.safe_offset(tp), self._log_starts.get(tp)}
        if not (offsets := [offset for offset in known if offset is not None]):
            return None
        finished = self.ledger.finished_beyond(tp) if self.lists_finished else ()
        return stamped(max(offsets), self.topic_id, finished)

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """The ledger needs no list of gaps, and nothing would ever shorten it."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """The watchdog does this. Faust's check crashes while a position is being reset."""

    def on_buffer_full(self, tp: TP) -> None:
        """The full queue already holds the fetcher back; Faust would add a one-second sleep."""


class Transport(driver.Transport):
    Consumer = Consumer
