"""Kafka clients with moodstream's settings, and topic creation."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import aiokafka.admin.client
import aiokafka.client
import aiokafka.conn
import aiokafka.consumer.fetcher
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import create_conn
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.protocol.metadata import MetadataRequest

from moodstream.errors import StartupError
from moodstream.stream.kafka.batches import Batches
from moodstream.stream.kafka.logins import Connection, TokenRejected
from moodstream.stream.kafka.oauth import NoToken, TokenRefused, token_source
from moodstream.stream.kafka.tls import client_context
from moodstream.stream.kafka.topic_creation import RECORD_OVERHEAD_BYTES, create_fitting
from moodstream.stream.settings import KafkaSettings, split_address

CONNECT_SECONDS = 5
# How soon a subscriber sees a new partition. aiokafka's own default is five minutes.
COORDINATOR_SECONDS = 30
METADATA_AGE_MS = 3000
_REFUSALS = (
    errors.SaslAuthenticationFailed,
    errors.UnsupportedSaslMechanismError,
    errors.IllegalSaslStateError,
)

# aiokafka has no option for these, and this reaches the clients that Faust makes too.
aiokafka.consumer.fetcher.MemoryRecords = Batches
aiokafka.conn.AIOKafkaConnection = Connection
# Asking about a deleted topic would bring it back at once, with the broker's default settings.
aiokafka.client.MetadataRequest = aiokafka.admin.client.MetadataRequest = partial(
    MetadataRequest, allow_auto_topic_creation=False
)


class BrokerUnreachable(StartupError):
    pass


def tls_context(settings: KafkaSettings) -> ssl.SSLContext | None:
    if not settings.protocol.endswith("SSL"):
        return None
    try:
        context = client_context(settings.tls_ca_file)
        if settings.tls_cert_file:
            # Without a password, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(settings.tls_cert_file, settings.tls_key_file, password="")
    except OSError as error:
        raise StartupError(f"a --tls-* file is not unencrypted PEM: {error}") from None
    return context


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    return {
        "bootstrap_servers": settings.brokers.split(","),
        "client_id": "moodstream",
        "security_protocol": settings.protocol,
        "ssl_context": tls_context(settings),
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": settings.sasl_password.get_secret_value(),
        "sasl_oauth_token_provider": token_source(settings),
    }


def new_producer(settings: KafkaSettings, **options: Any) -> AIOKafkaProducer:
    return AIOKafkaProducer(
        **client_options(settings),
        acks="all",
        max_request_size=settings.max_record_bytes + RECORD_OVERHEAD_BYTES,
        max_batch_size=256 * 1024,
        **options,
    )


class _Consumer(AIOKafkaConsumer):
    async def start(self) -> None:
        """aiokafka leaves one that could not start open, and logs an error for it later."""
        try:
            await super().start()
        except errors.KafkaError:
            await self.stop()
            raise

    async def stop(self) -> None:
        """Just after an assignment has changed, aiokafka's fetcher swallows one cancellation."""
        while self._fetcher and self._fetcher._fetch_task.cancel():
            await asyncio.wait([self._fetcher._fetch_task], timeout=0.1)
        await super().stop()


def new_consumer(settings: KafkaSettings, *topics: str, **options: Any) -> AIOKafkaConsumer:
    defaults = {"enable_auto_commit": False, "auto_offset_reset": "earliest"}
    if topics:  # without any, each refresh would list the whole cluster
        defaults["metadata_max_age_ms"] = METADATA_AGE_MS
    return _Consumer(
        *topics, **client_options(settings), isolation_level="read_committed", **defaults | options
    )


@asynccontextmanager
async def topic_reader(
    settings: KafkaSettings, *topics: str, from_beginning: bool
) -> AsyncIterator[AIOKafkaConsumer]:
    """A consumer of every partition, in no group. Its position is fixed on entry."""
    start = "earliest" if from_beginning else "latest"
    consumer = new_consumer(settings, *topics, auto_offset_reset=start)
    async with consumer:
        partitions: set[TopicPartition] = consumer.assignment()
        await asyncio.gather(*map(consumer.position, partitions))
        yield consumer


async def read_range(
    consumer: AIOKafkaConsumer, partition: TopicPartition, start: int, end: int
) -> AsyncIterator[list[ConsumerRecord]]:
    """The records from `start` to before `end`, in batches. The consumer reads nothing else."""
    consumer.assign([partition])
    consumer.seek(partition, start)
    while await consumer.position(partition) < end:
        batch = (await consumer.getmany(timeout_ms=200, max_records=2000)).get(partition, ())
        if found := [record for record in batch if record.offset < end]:
            yield found


class _Admin(AIOKafkaAdminClient):
    async def _send_request(self, request: Any, node_id: int | None = None) -> Any:
        """aiokafka ignores this error, so a loading coordinator seems to have no commits."""
        deadline = time.monotonic() + COORDINATOR_SECONDS
        while True:
            response = await super()._send_request(request, node_id)
            code = getattr(response, "error_code", 0)
            if not (code and isinstance(request, OffsetFetchRequest)):
                return response
            error = errors.for_code(code)
            if error is not errors.GroupLoadInProgressError or time.monotonic() > deadline:
                raise error()
            await asyncio.sleep(0.2)


@asynccontextmanager
async def admin_client(settings: KafkaSettings) -> AsyncIterator[AIOKafkaAdminClient]:
    admin = _Admin(**client_options(settings))
    try:
        try:
            await admin.start()
        except errors.KafkaError:
            raise await _diagnose(settings) from None
        yield admin
    finally:
        await admin.close()


async def partitions_of(admin: AIOKafkaAdminClient, topic: str) -> list[TopicPartition]:
    (described,) = await admin.describe_topics([topic])
    return [TopicPartition(topic, found["partition"]) for found in described["partitions"]]


async def create_topics(settings: KafkaSettings, names: Sequence[str]) -> None:
    """Create those that are missing. A topic that exists is left as it is."""
    async with admin_client(settings) as admin:
        existing = set(await admin.list_topics())
        partitions = {
            name: 1 if name == settings.trends_topic else settings.partitions
            for name in names
            if name not in existing
        }
        if partitions:
            await create_fitting(admin, settings, partitions)


async def _diagnose(settings: KafkaSettings) -> StartupError:
    """aiokafka's clients report a closed port, a bad certificate and a wrong password alike."""
    host, port = split_address(settings.brokers.split(",")[0])
    options = client_options(settings)
    del options["bootstrap_servers"]
    try:
        if tokens := token_source(settings):
            await tokens.token()
        async with asyncio.timeout(CONNECT_SECONDS):
            (await create_conn(host, port, **options)).close()
    except NoToken as error:
        return (StartupError if isinstance(error, TokenRefused) else BrokerUnreachable)(*error.args)
    except ssl.SSLCertVerificationError as error:
        return StartupError(
            f"Kafka's certificate is not trusted: {error.verify_message}. See --tls-ca-file"
        )
    except TokenRejected as error:
        return StartupError(*error.args)
    except _REFUSALS as error:
        # The type alone: a broker's own words may repeat the credentials.
        return StartupError(
            f"Kafka refused the login with {type(error).__name__}. Check --sasl-username, "
            "MOODSTREAM_SASL_PASSWORD, --sasl-mechanism and --security-protocol"
        )
    except (ssl.SSLError, ConnectionResetError, errors.KafkaError):
        pass
    except OSError:
        return BrokerUnreachable(
            f"no Kafka broker answers at {settings.brokers}. Set --brokers, or start one with "
            "`moodstream local`"
        )
    return BrokerUnreachable(
        f"{host}:{port} takes connections, but no Kafka broker answers there to "
        f"{settings.protocol}. Check --security-protocol and the --tls-* files"
    )
