"""Many keys at once in Redis, whether it is one server or a cluster."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import AskError, ClusterCrossSlotError, RedisClusterException, RedisError

TIMEOUT_SECONDS = 1
FAULTS = (RedisError, RedisClusterException, OSError)
# How a cluster's node answers a client that takes it for a single server. MOVED is an AskError.
_FROM_A_CLUSTER = (AskError, ClusterCrossSlotError)


class RedisStore:
    """A cluster is known by its answers: asking would take a right that managed servers deny."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._server: Redis = self._client(Redis)
        self._cluster: RedisCluster | None = None

    async def read(self, keys: Sequence[str]) -> list[Any]:
        if self._cluster is None:
            with suppress(*_FROM_A_CLUSTER):
                return await self._server.mget(keys)
        pipeline = self._as_cluster().pipeline()
        for key in keys:
            pipeline.get(key)
        return await pipeline.execute()

    async def write(self, entries: Sequence[tuple[str, bytes]], seconds: int) -> None:
        async def through(client: Redis | RedisCluster) -> None:
            pipeline = client.pipeline(transaction=False)
            for key, value in entries:
                pipeline.set(key, value, ex=seconds)
            await pipeline.execute()

        if self._cluster is None:
            with suppress(*_FROM_A_CLUSTER):
                await through(self._server)
                return
        await through(self._as_cluster())

    async def close(self) -> None:
        await self._server.aclose()
        if self._cluster is not None:
            await self._cluster.aclose()

    def _as_cluster(self) -> RedisCluster:
        if self._cluster is None:
            self._cluster = self._client(RedisCluster)
        return self._cluster

    def _client(self, kind: type[Redis | RedisCluster]) -> Any:
        return kind.from_url(
            self._url,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
