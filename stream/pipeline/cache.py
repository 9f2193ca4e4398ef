"""Verdicts in Redis. A failing Redis costs speed and nothing else."""

import asyncio
import json
import logging
from typing import Any, TypedDict

import msgspec

from moodstream.feeds.posts import to_json
from moodstream.records.results import VideoResult
from moodstream.stream import metrics
from moodstream.stream.host.protocol import Verdict
from moodstream.stream.pipeline.batcher import Batcher
from moodstream.stream.pipeline.redis_store import FAULTS, RedisStore

log = logging.getLogger(__name__)

KEY_PREFIX = "moodstream:2:"
RETRY_SECONDS = 1
KEYS_AT_ONCE = 1024

# A verdict whose outputs have the types of a result's fields, so that one pass checks all.
_FIELD_TYPES = {field.name: field.type for field in msgspec.structs.fields(VideoResult)}
_Outputs = TypedDict("_Outputs", _FIELD_TYPES, total=False)  # type: ignore[misc]
_Entry: Any = msgspec.defstruct("_Entry", [("outputs", _Outputs)], bases=(Verdict,))
_DECODER = msgspec.json.Decoder(_Entry)
_HITS = metrics.CACHE.labels("hit")


class VerdictCache:
    def __init__(self, url: str, expiry_seconds: int) -> None:
        self._url, self._store, self._expiry_seconds = url, RedisStore(url), expiry_seconds
        self._reads = Batcher(self._read, KEYS_AT_ONCE)
        self._writes = Batcher(self._write, KEYS_AT_ONCE)
        self._outage: asyncio.Task[None] | None = None

    async def get(self, key: str, labels: list[str]) -> Verdict | None:
        stored = None if self._outage else await self._reads.submit(KEY_PREFIX + key)
        if verdict := _decode(stored, labels) if stored else None:
            _HITS.inc()
        else:
            metrics.CACHE.labels("unavailable" if self._outage else "miss").inc()
        return verdict

    async def put(self, key: str, verdict: Verdict) -> None:
        if not self._outage:
            await self._writes.submit((KEY_PREFIX + key, to_json(verdict)))

    async def close(self) -> None:
        await self._reads.close()
        await self._writes.close()
        if self._outage:
            self._outage.cancel()
            await asyncio.wait([self._outage])
        await self._store.close()

    async def _read(self, keys: list[str]) -> list[bytes | str | None]:
        try:
            with metrics.STAGE.labels("cache").time():
                return await self._store.read(keys)
        except FAULTS as error:
            self._begin_outage(error, keys)
            return [None] * len(keys)

    async def _write(self, entries: list[tuple[str, bytes]]) -> list[None]:
        try:
            await self._store.write(entries, self._expiry_seconds)
        except FAULTS as error:
            self._begin_outage(error, [key for key, _ in entries])
        return [None] * len(entries)

    def _begin_outage(self, error: Exception, keys: list[str]) -> None:
        if self._outage is None:
            # Not the error's own words, which may quote a password or an entry.
            cause = type(error).__name__
            if "SELECT is not allowed" in str(error):
                cause += ". A cluster has only database 0: end --redis-url with /0"
            log.warning("Scoring without the cache: Redis gave %s", cause)
            self._outage = asyncio.create_task(self._wait_for_redis(keys))

    async def _wait_for_redis(self, failed_keys: list[str]) -> None:
        """In the background, so that no post waits on a frozen Redis twice."""
        # In a cluster, the braces send each probe to the very node that failed.
        probes = [f"{KEY_PREFIX}probe:{{{key}}}" for key in failed_keys]
        while True:
            await asyncio.sleep(RETRY_SECONDS)
            if await _works(self._store, probes) or await self._replace_store(probes):
                break
        log.info("The cache is back")
        self._outage = None

    async def _replace_store(self, probes: list[str]) -> bool:
        """Every node that the store knows may have moved, and the URL lead to the new ones."""
        spare = RedisStore(self._url)
        try:
            if works := await _works(spare, probes):
                self._store, spare = spare, self._store
            return works
        finally:
            await spare.close()


async def _works(store: RedisStore, keys: list[str]) -> bool:
    try:
        await store.read(keys)
        await store.write([(key, b"") for key in keys], RETRY_SECONDS)
    except FAULTS:
        return False
    return True


def _decode(stored: bytes | str, labels: list[str]) -> Verdict | None:
    """A damaged entry is a miss, and the new verdict replaces it."""
    try:
        try:
            entry = _DECODER.decode(stored)
        except msgspec.DecodeError:
            # msgspec's parser refuses the lone surrogates that a transcript may hold.
            entry = msgspec.convert(json.loads(stored), _Entry, str_keys=True)
        shares = entry.outputs["probabilities"]
    except (ValueError, msgspec.ValidationError, KeyError, RecursionError):
        return None
    values = shares.values()
    sound = list(shares) == labels and min(values) >= 0 and abs(sum(values) - 1) < 0.01
    return Verdict(*msgspec.structs.astuple(entry)) if sound and not entry.failed_images else None
