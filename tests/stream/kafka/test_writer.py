import asyncio
import random
from unittest.mock import AsyncMock

import pytest
from aiokafka.errors import (
    KafkaConnectionError,
    NodeNotReadyError,
    TopicAuthorizationFailedError,
)

from moodstream.stream.kafka import writer as writing
from moodstream.stream.kafka.clients import new_producer
from moodstream.stream.kafka.writer import LeaseLost, Record, RecordTooLarge, Writer


def test_a_record_that_is_no_longer_wanted_is_not_retried(deployment, monkeypatch):
    async def run():
        async with new_producer(deployment.settings) as producer:
            writer, send = Writer(producer), producer.send

            async def fail_once(*_):
                monkeypatch.setattr(producer, "send", send)
                raise NodeNotReadyError

            monkeypatch.setattr(producer, "send", fail_once)
            with pytest.raises(LeaseLost):
                await writer.write(topic, "a", b"old", wanted=AsyncMock(side_effect=[True, False]))
            await writer.write(topic, "a", b"new")

    topic = deployment.settings.sentiment_topic
    deployment.create_topics()
    asyncio.run(run())
    assert [record.value for record in deployment.read_records(bool, [topic])] == [b"new"]


def refusing(producer, refusal):
    """The producer's requests fail with what `refusal` makes of their size, if anything."""
    send = producer.client.send

    async def checked(node, request, **options):
        if "Produce" in type(request).__name__:
            size = sum(len(data) for _, batches in request._topics for _, data in batches)
            if error := refusal(size):
                raise error
        return await send(node, request, **options)

    producer.client.send = checked


def test_a_record_that_closes_the_connection_is_given_up_once_others_pass(deployment, monkeypatch):
    async def run():
        async with new_producer(deployment.settings) as producer, asyncio.timeout(120):
            refusing(producer, lambda size: size > 500_000 and KafkaConnectionError())
            writer, small = Writer(producer), 0
            large = asyncio.create_task(writer.send(Record(topic, b"a", b"x" * 600_000)))
            while not large.done():
                await writer.send(Record(topic, b"a", b"small"))
                small += 1
                await asyncio.sleep(0.02)
            assert isinstance(large.exception(), RecordTooLarge)
            return small

    monkeypatch.setattr(writing, "RETRY_SECONDS", 0.1)
    monkeypatch.setattr(writing, "BATCH_LIFE_SECONDS", 0.2)
    topic = deployment.settings.sentiment_topic
    deployment.create_topics()
    small = asyncio.run(run())
    found = deployment.read_records(lambda found: len(found) >= small, [topic])
    assert {record.value for record in found} == {b"small"}


def test_a_topic_that_takes_nothing_loses_no_record_and_shows_in_the_probe(deployment, monkeypatch):
    async def run():
        async with new_producer(deployment.settings) as producer, asyncio.timeout(120):
            refusals = [TopicAuthorizationFailedError(topic)] * 20
            refusing(producer, lambda _: refusals and refusals.pop())
            writer = Writer(producer)
            writing_it = asyncio.create_task(writer.write(topic, "a", b"kept"))
            while not (problem := writer.readiness_error()):
                await asyncio.sleep(0.01)
            assert topic in problem and "TopicAuthorizationFailedError" in problem
            await writing_it
            assert (writer.readiness_error(), writer.blocked_seconds) == (None, 0)

    monkeypatch.setattr(writing, "RETRY_SECONDS", 0.05)
    monkeypatch.setattr(writing, "BLOCKED_SECONDS", 0.1, raising=False)
    topic = deployment.settings.sentiment_topic
    deployment.create_topics()
    asyncio.run(run())
    assert [record.value for record in deployment.read_records(bool, [topic])] == [b"kept"]


def test_many_records_keep_each_keys_order_through_faults_and_one_that_is_too_large(
    deployment, monkeypatch
):
    async def run():
        async with new_producer(deployment.settings) as producer, asyncio.timeout(120):
            refusing(producer, lambda _: rng.random() < 0.2 and NodeNotReadyError())
            writer = Writer(producer)
            too_large = await writer.write_all(topic, given)
            for key in keys:
                await writer.write(topic, key, b"last")
            return too_large

    monkeypatch.setattr(writing, "RETRY_SECONDS", 0.05)
    rng, keys, topic = random.Random(0), "abcdefg", deployment.settings.sentiment_topic
    given = [(rng.choice(keys), b"%6000d" % at) for at in range(120)]
    given[50] = ("a", bytes(deployment.settings.max_record_bytes + 2**20))
    deployment.create_topics()
    assert asyncio.run(run()) == [50]
    del given[50]
    found = deployment.read_records(lambda found: len(found) >= len(given) + len(keys), [topic])
    for key in keys:
        own = [record for record in found if record.key == key.encode()]
        assert [record.value for record in own] == [*(v for k, v in given if k == key), b"last"]
        assert len({record.partition for record in own}) == 1
