import asyncio
from unittest.mock import AsyncMock

import pytest
from aiokafka.errors import NodeNotReadyError

from moodstream.stream.kafka.clients import new_producer
from moodstream.stream.kafka.writer import Withdrawn, Writer


def test_a_record_that_is_no_longer_wanted_is_not_retried(deployment, monkeypatch):
    async def run():
        async with new_producer(deployment.settings) as producer:
            writer, send = Writer(producer), producer.send

            async def fail_once(*_):
                monkeypatch.setattr(producer, "send", send)
                raise NodeNotReadyError

            monkeypatch.setattr(producer, "send", fail_once)
            with pytest.raises(Withdrawn):
                await writer.write(topic, "a", b"old", wanted=AsyncMock(side_effect=[True, False]))
            await writer.write(topic, "a", b"new")

    topic = deployment.settings.sentiment_topic
    deployment.create_topics()
    asyncio.run(run())
    assert [record.value for record in deployment.read_records(bool, [topic])] == [b"new"]
