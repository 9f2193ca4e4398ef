"""Each test fails if its override is taken out of `stream/service/faust_overrides.py`."""

import asyncio
import json
import time
from contextlib import asynccontextmanager
from unittest.mock import Mock

from aiokafka.errors import RequestTimedOutError
from faust.types import TP

from moodstream.stream.kafka.clients import create_topics, new_producer
from moodstream.stream.kafka.commits import stamped
from moodstream.stream.service import agents, faust_overrides
from moodstream.stream.service.agents import build_app
from moodstream.stream.service.faust_overrides import RECORDS_PER_COMMIT
from moodstream.stream.service.input_topics import input_topics
from moodstream.stream.settings import WorkerSettings
from tests.deployment import PATIENCE_SECONDS


class Holder:
    """Takes the place of Delivery, so that a test decides when a record is finished."""

    def __init__(self):
        self.events, self.leases = [], []

    async def accept(self, records, ledger, lease):
        for record in records:
            if ledger.begin(record.tp, record.offset):
                self.events.append((record, ledger))
        self.leases.append(lease)  # one for each fetch

    def finish(self, events):
        for record, ledger in events:
            ledger.finish(record.tp, record.offset)


async def until(condition):
    async with asyncio.timeout(PATIENCE_SECONDS / 6):
        while not await asyncio.to_thread(condition):
            await asyncio.sleep(0.05)


@asynccontextmanager
async def agent(deployment, count):
    holder, faults = Holder(), []
    settings = WorkerSettings(**deployment.names)
    app = build_app(settings, input_topics(settings)[0], holder, faults.append)
    await app.start()
    try:
        await until(lambda: len(holder.events) >= count)
        yield app, holder
        assert not faults
        assert not app.crashed
    finally:
        await app.stop()


def test_aborted_posts_are_not_read_and_one_commit_passes_every_gap(deployment):
    async def run():
        topic = deployment.settings.posts_topic
        await create_topics(deployment.settings, [topic])
        async with new_producer(deployment.settings, transactional_id=deployment.group) as producer:
            for number in range(10):
                await producer.begin_transaction()
                last = await producer.send_and_wait(topic, b"%d" % number, partition=0)
                await (producer.commit_transaction if number % 2 else producer.abort_transaction)()
        async with agent(deployment, 5) as (app, holder):
            assert [json.loads(event.value) for event, _ in holder.events] == [1, 3, 5, 7, 9]
            holder.finish(holder.events)
            await app.consumer.commit()
            await until(lambda: deployment.committed()[0] == last.offset + 1)
            assert not any(app.consumer._gap.values())
            assert not any(app.consumer._acked.values())
            # The last transaction's marker is not lag.
            await until(lambda: app.consumer.first_undelivered(TP(topic, 0)) == last.offset + 2)

    asyncio.run(run())


def test_fausts_own_ack_commits_nothing(deployment):
    async def run():
        async with agent(deployment, 6) as (app, holder):
            holder.finish(holder.events[:2] + holder.events[3:])
            await app.consumer.commit()
            await until(lambda: deployment.committed().get(0) == 2)

    deployment.send([b"post"] * 6, partition=0)
    asyncio.run(run())


def test_a_failed_commit_is_repeated(deployment, monkeypatch):
    async def run():
        async with agent(deployment, 3) as (app, holder):
            client, failures = app.consumer._thread._consumer, []

            async def fail_once(offsets):
                failures.append(offsets)
                monkeypatch.undo()
                raise RequestTimedOutError

            monkeypatch.setattr(client, "commit", fail_once)
            holder.finish(holder.events)
            await until(lambda: failures and deployment.committed().get(0) == 3)

    deployment.send([b"post"] * 3, partition=0)
    asyncio.run(run())


def test_a_commit_for_a_deleted_topic_does_not_hold_up_its_successor(deployment):
    async def run():
        async with agent(deployment, 3) as (_, holder):
            await asyncio.to_thread(deployment.delete_topics, topic)
            holder.finish(holder.events)
            await asyncio.to_thread(deployment.create_topics, partitions=1)
            await asyncio.to_thread(deployment.send, [b"new"] * 5)
            await until(lambda: len(holder.events) == 8)
            assert [event.offset for event, _ in holder.events[3:]] == [0, 1, 2, 3, 4]

    topic = deployment.settings.posts_topic
    deployment.send([b"old"] * 3, partition=2)
    asyncio.run(run())


def test_only_enough_of_an_oversized_record_is_buffered_to_reject_it(deployment, monkeypatch):
    async def run():
        async with agent(deployment, 1) as (_, holder):
            ((event, _),) = holder.events
            assert (event.key, event.value) == (None, b"x" * 1001)

    monkeypatch.setenv("MOODSTREAM_MAX_RECORD_BYTES", "1000")
    deployment.send([b"x" * 5000], partition=0)
    asyncio.run(run())


def test_a_rebalance_leaves_a_slow_record_to_a_new_ledger_and_lease(deployment):
    async def run():
        async with agent(deployment, 1) as (app, holder):
            (event, old_ledger), *_ = holder.events
            async with agent(deployment, 0):  # a second member, and so a rebalance
                await until(lambda: app.consumer.ledger is not old_ledger)
                assert old_ledger.safe_offset(event.tp) == 0
                assert not await holder.leases[0].lasts()

    deployment.send([b"post"], partition=0)
    asyncio.run(run())


def test_a_rebalance_waits_for_a_quick_record_and_commits_it(deployment, monkeypatch):
    async def run():
        async with agent(deployment, 1) as (app, holder):
            app.consumer.on_topic_changed(deployment.settings.posts_topic, Mock(id="another"))
            await until(lambda: app.rebalancing)
            await asyncio.sleep(0.5)
            assert await holder.leases[0].lasts()
            holder.finish(holder.events)
            await until(lambda: app.consumer.lease is not holder.leases[0])
            assert (await asyncio.to_thread(deployment.committed))[0] == 1

    monkeypatch.setattr(agents, "COMMIT_SECONDS", 3600)
    monkeypatch.setattr(faust_overrides, "HANDOVER_SECONDS", 3600)
    deployment.send([b"post"], partition=0)
    asyncio.run(run())


def test_heartbeats_extend_the_lease(deployment):
    async def run():
        async with agent(deployment, 1) as (_, holder):
            lease, now = holder.leases[0], time.monotonic()
            await until(lambda: lease._heard_at > now)

    deployment.send([b"post"])
    asyncio.run(run())


def test_a_position_that_is_being_reset_is_no_crash(deployment):
    async def run():
        async with agent(deployment, 1) as (app, holder):
            partition = holder.events[0][0].tp
            assignment = app.consumer._thread._consumer._subscription.subscription.assignment
            assignment.state_value(partition)._position = None
            app.consumer.verify_event_path(time.monotonic(), partition)

    deployment.send([b"post"], partition=0)
    asyncio.run(run())


def test_a_full_buffer_does_not_pause_the_partition(deployment):
    async def run():
        async with agent(deployment, 1) as (app, holder):
            partition = holder.events[0][0].tp
            app.consumer.on_buffer_full(partition)
            assert partition in app.consumer._get_active_partitions()

    deployment.send([b"post"], partition=0)
    asyncio.run(run())


def test_a_fetch_that_caught_up_puts_off_the_next(deployment):
    async def run():
        async with agent(deployment, 1) as (app, holder):
            app.consumer.fetch_pause_seconds, before = 3600, app.consumer._fetch_at
            await until(lambda: app.consumer._fetch_at > before + 3600)
            await asyncio.to_thread(deployment.send, [b"post"], 0)
            await asyncio.sleep(1)
            assert len(holder.events) == 1

    deployment.send([b"post"], partition=0)
    asyncio.run(run())


def test_nothing_is_written_into_the_working_folder(deployment, monkeypatch, tmp_path_factory):
    async def run():
        async with agent(deployment, 1):
            assert list(folder.iterdir()) == []

    monkeypatch.chdir(folder := tmp_path_factory.mktemp("working"))
    deployment.send([b"post"])
    asyncio.run(run())


def test_a_fetch_is_one_message_and_a_repeat_in_it_costs_no_other_record(deployment):
    async def run():
        async with agent(deployment, 40) as (app, holder):
            assert len(holder.leases) < 10
            app.consumer._read_offset[TP(topic, 1)] = 22  # as if it had read further already
            for partition in (0, 1):
                await asyncio.to_thread(deployment.send, [b"post"] * 3, partition)
            await until(lambda: len(holder.events) == 44)
            later = {(record.partition, record.offset) for record, _ in holder.events[40:]}
            assert later == {(0, 20), (0, 21), (0, 22), (1, 22)}

    topic = deployment.settings.posts_topic
    for partition in (0, 1):
        deployment.send([b"post"] * 20, partition=partition)
    asyncio.run(run())


def test_a_successor_passes_over_what_finished_out_of_turn(deployment):
    async def run():
        async with agent(deployment, 6) as (_, holder):
            holder.finish([holder.events[at] for at in (0, 2, 3, 5)])
        await asyncio.to_thread(deployment.send, [b"post"], partition=0)
        async with agent(deployment, 3) as (_, holder):
            assert [record.offset for record, _ in holder.events] == [1, 4, 6]

    deployment.send([b"post"] * 6, partition=0)
    asyncio.run(run())


def test_a_broker_that_refuses_long_commits_gets_short_ones(deployment, monkeypatch):
    async def run():
        async with agent(deployment, 3) as (_, holder):
            holder.finish(holder.events[::2])
            await until(lambda: deployment.committed().get(0) == 1)

    def padded(offset, topic_id, finished):
        return stamped(offset, "0" * 5000 if finished else topic_id)

    monkeypatch.setattr(faust_overrides, "stamped", padded)
    deployment.send([b"post"] * 3, partition=0)
    asyncio.run(run())


def test_many_records_bring_a_commit_before_its_time(deployment, monkeypatch):
    async def run():
        async with agent(deployment, 1) as (_, holder):
            holder.finish(holder.events)
            await asyncio.to_thread(deployment.send, [b"post"] * RECORDS_PER_COMMIT, partition=0)
            await until(lambda: deployment.committed().get(0) == 1)

    monkeypatch.setattr(agents, "COMMIT_SECONDS", 3600)
    deployment.send([b"post"], partition=0)
    asyncio.run(run())


def test_a_commit_that_keeps_failing_does_not_undo_a_slow_join(deployment, monkeypatch):
    async def run():
        async with agent(deployment, 3) as (app, holder):
            coordinator = app.consumer._thread._consumer._coordinator
            send, member, connection = coordinator._send_req, coordinator.member_id, asyncio.Lock()

            async def send_with_slow_joins(request):
                async with connection:  # a broker answers one connection's requests in order
                    if "JoinGroup" in type(request).__name__:
                        await asyncio.sleep(2 * agents.COMMIT_SECONDS)
                    return await send(request)

            monkeypatch.setattr(coordinator, "_send_req", send_with_slow_joins)
            await asyncio.to_thread(deployment.delete_topics, topic)
            holder.finish(holder.events)
            await asyncio.to_thread(deployment.create_topics, partitions=1)
            await asyncio.to_thread(deployment.send, [b"new"] * 5)
            await until(lambda: len(holder.events) == 8)
            assert coordinator.member_id == member

    topic = deployment.settings.posts_topic
    for partition in range(3):
        deployment.send([b"old"], partition=partition)
    asyncio.run(run())
