"""Verdicts in Redis. A failing Redis costs speed and nothing else."""

import asyncio
import json
import logging

import msgspec
from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from moodstream.feeds.posts import to_json
from moodstream.stream import metrics
from moodstream.stream.host.protocol import Verdict
from moodstream.stream.pipeline.batcher import Batcher
from moodstream.stream.records import VideoResult

log = logging.getLogger(__name__)

KEY_PREFIX = "moodstream:2:"
TIMEOUT_SECONDS = 1
RETRY_SECONDS = 1
KEYS_AT_ONCE = 1024

_FIELD_TYPES = {field.name: field.type for field in msgspec.structs.fields(VideoResult)}


class VerdictCache:
    def __init__(self, url: str, expiry_seconds: int) -> None:
        self._redis = Redis.from_url(
            url,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
        self._expiry_seconds = expiry_seconds
        self._reads = Batcher(self._read, KEYS_AT_ONCE)
        self._writes = Batcher(self._write, KEYS_AT_ONCE)
        self._outage: asyncio.Task[None] | None = None

    async def get(self, key: str, labels: list[str]) -> Verdict | None:
        stored = None if self._outage else await self._reads.submit(KEY_PREFIX + key)
        verdict = _decode(stored, labels) if stored else None
        metrics.CACHE.labels("hit" if verdict else "unavailable" if self._outage else "miss").inc()
        return verdict

    async def put(self, key: str, verdict: Verdict) -> None:
        if not self._outage:
            await self._writes.submit((KEY_PREFIX + key, to_json(verdict)))

    async def close(self) -> None:
        await self._reads.close()
        await self._writes.close()
        if self._outage:
            self._outage.cancel()
        await self._redis.aclose()

    async def _read(self, keys: list[str]) -> list[bytes | str | None]:
        try:
            with metrics.STAGE.labels("cache").time():
                return await self._redis.mget(keys)
        except (RedisError, OSError) as error:
            self._begin_outage(error)
            return [None] * len(keys)

    async def _write(self, entries: list[tuple[str, bytes]]) -> list[None]:
        try:
            async with self._redis.pipeline(transaction=False) as pipeline:
                for key, value in entries:
                    pipeline.set(key, value, ex=self._expiry_seconds)
                await pipeline.execute()
        except (RedisError, OSError) as error:
            self._begin_outage(error)
        return [None] * len(entries)

    def _begin_outage(self, error: Exception) -> None:
        if self._outage is None:
            log.warning("Scoring without the cache: Redis gave %s", type(error).__name__)
            self._outage = asyncio.create_task(self._wait_for_redis())

    async def _wait_for_redis(self) -> None:
        # Probing in the background means that no post waits on a frozen Redis twice.
        while self._outage:
            await asyncio.sleep(RETRY_SECONDS)
            try:
                await self._redis.set(f"{KEY_PREFIX}probe", b"", ex=RETRY_SECONDS)
            except (RedisError, OSError):
                continue
            log.info("The cache is back")
            self._outage = None


def _decode(stored: bytes | str, labels: list[str]) -> Verdict | None:
    """A damaged entry is a miss, and the new verdict replaces it."""
    try:
        # Not msgspec's parser, which refuses the lone surrogates of a transcript.
        verdict = msgspec.convert(json.loads(stored), Verdict, str_keys=True)
        verdict.outputs = {
            name: msgspec.convert(value, _FIELD_TYPES[name])
            for name, value in verdict.outputs.items()
        }
        shares = verdict.outputs["probabilities"]
    except (ValueError, msgspec.ValidationError, KeyError, RecursionError):
        return None
    values = shares.values()
    sound = list(shares) == labels and min(values) >= 0 and abs(sum(values) - 1) < 0.01
    return verdict if sound and not verdict.failed_images else None
