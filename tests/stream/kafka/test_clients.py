import asyncio
import socket
import ssl
from types import SimpleNamespace

import pytest
import uvloop
from aiokafka import TopicPartition, errors
from aiokafka.protocol.metadata import MetadataRequest

from moodstream.stream.kafka.clients import _Admin, new_consumer
from moodstream.stream.kafka.tls import client_context
from moodstream.stream.settings import KafkaSettings
from tests.deployment import PATIENCE_SECONDS


def committed_after(*codes):
    """What the admin client makes of a coordinator that first answers with these errors."""
    replies = [SimpleNamespace(error_code=code, topics=[]) for code in codes]
    replies.append(SimpleNamespace(error_code=0, topics=[("posts", [(0, 7, "", 0)])]))

    async def send(*_):
        return replies.pop(0)

    async def ask():
        admin = _Admin(bootstrap_servers="127.0.0.1:1")
        admin._client.send = send
        return await admin.list_consumer_group_offsets("group", group_coordinator_id=1)

    return asyncio.run(ask())[TopicPartition("posts", 0)].offset


def test_a_coordinator_that_is_loading_is_not_taken_to_have_no_commits():
    assert committed_after(errors.GroupLoadInProgressError.errno) == 7
    with pytest.raises(errors.GroupAuthorizationFailedError):
        committed_after(errors.GroupAuthorizationFailedError.errno)


def test_tls_checks_chains_and_names_on_every_python_alike():
    context = client_context()
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)
    assert not context.verify_flags & ssl.VERIFY_X509_STRICT


def test_a_request_on_a_socket_that_has_just_closed_is_a_connection_error(deployment):
    async def ask():
        async with new_consumer(deployment.settings) as consumer:
            connection = await consumer._client._get_conn(consumer._client.get_random_node())
            connection._writer.transport.abort()
            await asyncio.sleep(0)  # it is closed now, and its reader has yet to notice
            with pytest.raises(errors.KafkaConnectionError):
                await connection.send(MetadataRequest([]))

    uvloop.run(ask())


def test_a_consumer_stops_just_after_its_assignment_has_changed(deployment):
    async def read_and_stop(turns):
        async with asyncio.timeout(PATIENCE_SECONDS), new_consumer(deployment.settings) as consumer:
            consumer.assign([TopicPartition(deployment.settings.posts_topic, 0)])
            await consumer.getmany(timeout_ms=100)
            consumer.unsubscribe()
            for _ in range(turns):
                await asyncio.sleep(0)
        return consumer._fetcher._fetch_task.done()

    deployment.create_topics()
    assert all(asyncio.run(read_and_stop(turns)) for turns in range(8))


def test_a_consumer_that_cannot_start_is_closed():
    async def start(address):
        consumer = new_consumer(KafkaSettings(brokers=address))
        with pytest.raises(errors.KafkaConnectionError):
            await consumer.start()
        return consumer._closed

    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        assert asyncio.run(start(f"127.0.0.1:{unheard.getsockname()[1]}"))
