"""The Faust app and agent of an input topic."""

import asyncio
from collections.abc import Callable
from itertools import takewhile
from typing import Any, cast

import faust
from faust.types import Message
from faust.types.auth import CredentialsT
from yarl import URL

from moodstream.stream import metrics
from moodstream.stream.kafka.clients import METADATA_AGE_MS, tls_context
from moodstream.stream.kafka.oauth import token_source
from moodstream.stream.service.delivery import Delivery
from moodstream.stream.service.faust_overrides import Consumer, Transport
from moodstream.stream.service.input_topics import InputTopic
from moodstream.stream.settings import WorkerSettings

COMMIT_SECONDS = 1
LONGEST_POLL_INTERVAL_SECONDS = 24 * 86_400


class App(faust.App):
    accepting = True

    @property
    def ledger_consumer(self) -> Consumer:
        return cast(Consumer, self.consumer)

    def still_wants(self, record: Message) -> bool:
        """What was read before a rebalance is read again after it."""
        current = record.generation_id == self.consumer_generation_id
        return current and self.accepting and self.flow_control.is_active()

    def _create_directories(self) -> None:
        """There are no tables, and the working folder may not be writable."""

    def _new_transport(self) -> Transport:
        return Transport(self.conf.broker_consumer, self, loop=self.loop)


def _credentials(settings: WorkerSettings) -> CredentialsT | None:
    context = tls_context(settings)
    if tokens := token_source(settings):
        return faust.OAuthCredentials(oauth_cb=tokens, ssl_context=context)
    if settings.sasl_username:
        return faust.SASLCredentials(
            username=settings.sasl_username,
            password=settings.sasl_password.get_secret_value(),
            mechanism=settings.sasl_mechanism,
            ssl_context=context,
        )
    return faust.SSLCredentials(context) if context else None


def build_app(
    settings: WorkerSettings,
    source: InputTopic,
    delivery: Delivery,
    on_fatal: Callable[[BaseException], None],
) -> App:
    app = App(
        source.group,
        broker=[URL(f"kafka://{broker}") for broker in settings.brokers.split(",")],
        loop=asyncio.get_running_loop(),
        broker_client_id="moodstream",
        broker_commit_interval=COMMIT_SECONDS,
        broker_commit_every=None,
        broker_max_poll_records=source.fetched_at_once,
        broker_session_timeout=settings.session_seconds,
        broker_heartbeat_interval=1,
        broker_request_timeout=max(settings.session_seconds, 90),
        # Never leave the group for being slow. The watchdog ends a worker that is stuck.
        broker_max_poll_interval=LONGEST_POLL_INTERVAL_SECONDS,
        broker_credentials=_credentials(settings),
        consumer_auto_offset_reset="earliest",
        consumer_metadata_max_age_ms=METADATA_AGE_MS,
        stream_buffer_maxsize=1,
        stream_wait_empty=False,
        stream_recovery_delay=0,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )
    consumer = app.ledger_consumer
    consumer.fetch_pause_seconds = settings.batch_wait_seconds
    consumer.max_record_bytes = settings.max_record_bytes
    metrics.LOST.labels(source.topic)
    topic = app.topic(source.topic, key_serializer="raw", value_serializer="raw")

    @app.agent(topic, name=source.topic)
    async def take_batches(stream: Any) -> None:
        try:
            async for event in stream.events():
                records = takewhile(app.still_wants, event.message.records)
                await delivery.accept(records, consumer.ledger, consumer.lease)
        except Exception as error:
            # Faust would restart the agent and go on past the records that it held.
            app.accepting = False
            on_fatal(error)

    return app
