"""Every change to Faust's own behaviour. Each has a test in `test_faust_overrides.py`."""

import asyncio
import logging
import time
from collections.abc import Iterator, Mapping
from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from moodstream.stream.service.ledger import OffsetLedger

log = logging.getLogger(__name__)


class ConsumerThread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        # Faust would read posts from aborted transactions.
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"
        return consumer

    async def _commit(self, offsets: Mapping[TP, int]) -> bool:
        # Faust crashes on a failed commit. The next cycle can simply try again.
        try:
            await self._ensure_consumer().commit(
                {driver.ensure_aiokafka_TP(tp): offset for tp, offset in offsets.items()}
            )
        except KafkaError as error:
            log.warning("A commit failed and will be repeated: %s", type(error).__name__)
            return False
        return True


class Consumer(driver.Consumer):
    """Commits by the ledger, not by Faust's acks.

    Faust acks the records that it drops during a rebalance, and passes only one gap in the
    offsets with each commit.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.ledger = OffsetLedger()
        self._fetched: dict[TP, range] = {}
        self._confirmed: dict[TP, int] = {}
        self.fetch_pause_seconds = self._fetch_at = 0.0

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

    async def _getmany(self, active_partitions: Any, timeout: float) -> Any:
        # Below the peak rate, Faust would fetch each record alone, at more cost than its scoring.
        await asyncio.sleep(self._fetch_at - time.monotonic())
        found = await super()._getmany(active_partitions, timeout)
        caught_up = sum(map(len, found.values())) < self.app.conf.broker_max_poll_records
        self._fetch_at = time.monotonic() + self.fetch_pause_seconds * caught_up
        return found

    def _to_message(self, tp: TP, record: Any) -> Any:
        first = self._fetched[tp].start if tp in self._fetched else record.offset
        self._fetched[tp] = range(first, record.offset + 1)
        return super()._to_message(tp, record)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        # Reading restarts at the committed offsets. Records still in flight keep the old ledger.
        self.ledger, self._fetched, self._confirmed = OffsetLedger(), {}, {}
        await super().on_partitions_assigned(assigned, generation_id)

    def _filter_tps_with_pending_acks(self, topics: Any = None) -> Iterator[TP]:
        self._acked.clear()
        self._acked_index.clear()
        return iter(self.assignment())

    def _new_offset(self, tp: TP) -> int | None:
        return self.ledger.safe_offset(tp)

    def _should_commit(self, tp: TP, offset: int) -> bool:
        # Faust notes an offset as committed even when the commit failed.
        return offset != self._confirmed.get(tp)

    async def _commit(self, offsets: Mapping[TP, int]) -> bool:
        if committed := await super()._commit(offsets):
            self._confirmed.update(offsets)
        return committed

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """The ledger needs no list of gaps, and nothing would ever shorten it."""

    def on_buffer_full(self, tp: TP) -> None:
        """The full queue already holds the fetcher back; Faust would add a one-second sleep."""


class Transport(driver.Transport):
    Consumer = Consumer
