"""Notices a topic that is deleted, recreated or given more partitions."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from functools import partial

from aiokafka import AIOKafkaClient
from aiokafka.errors import KafkaError

from moodstream.stream import metrics
from moodstream.stream.kafka.topic_ids import MISSING, Topic, describe_topics

log = logging.getLogger(__name__)

CHECK_SECONDS = 1
_CHANGES = {
    "deleted": "The topic %(name)s was deleted; waiting for it",
    "recreated": "The topic %(name)s was recreated, with %(partitions)d partitions",
    "grown": "The topic %(name)s has grown to %(partitions)d partitions",
}


class TopicWatch:
    def __init__(
        self, client: AIOKafkaClient, names: Sequence[str], *, quiet: bool = False
    ) -> None:
        self._client, self._names, self._quiet = client, names, quiet
        self.topics: dict[str, Topic] = {}
        self.listeners: list[Callable[[str, Topic], object]] = []
        for name in names:
            for change in _CHANGES:
                metrics.TOPIC_CHANGES.labels(name, change)

    def readiness_error(self) -> str | None:
        missing = (name for name, topic in self.topics.items() if topic == MISSING)
        return next((f"the topic {name} does not exist" for name in missing), None)

    async def refresh(self) -> None:
        """Return once the broker has answered."""
        while True:
            send = partial(self._client.send, self._client.get_random_node())
            try:
                async with asyncio.timeout(5):
                    found = await describe_topics(send, self._names)
                break
            except (KafkaError, TimeoutError):
                await asyncio.sleep(CHECK_SECONDS)
        for name, topic in found.items():
            before, self.topics[name] = self.topics.get(name, topic), topic
            metrics.TOPIC_PARTITIONS.labels(name).set(topic.partitions)
            if topic != before:
                self._announce(name, before, topic)

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            await self.refresh()

    @asynccontextmanager
    async def until_changed(self, names: Collection[str]) -> AsyncIterator[None]:
        """Leaves the block as soon as one of these topics changes."""
        scope = asyncio.timeout(None)

        def interrupt(name: str, _: Topic) -> None:
            if name in names and not scope.expired():
                scope.reschedule(0)

        self.listeners.append(interrupt)
        try:
            async with scope:
                yield
        except TimeoutError:
            if not scope.expired():
                raise
        finally:
            self.listeners.remove(interrupt)

    def _announce(self, name: str, before: Topic, topic: Topic) -> None:
        grown = topic.id == before.id and topic.partitions > before.partitions > 0
        change = "deleted" if topic == MISSING else "grown" if grown else "recreated"
        if not self._quiet:
            log.warning(_CHANGES[change], {"name": name, "partitions": topic.partitions})
        metrics.TOPIC_CHANGES.labels(name, change).inc()
        for listener in self.listeners:
            listener(name, topic)
