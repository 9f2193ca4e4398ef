"""A topic's id, which alone tells it from an earlier topic of the same name.

aiokafka stops at version 5 of the Metadata request, and ids came with version 10 (Kafka 2.8).
"""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from aiokafka import errors
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.metadata import MetadataRequest_v4
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    TaggedFields,
)

_TEXT, _NODES, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)
_ID = ("id_high", Int64), ("id_low", Int64)


class Topic(NamedTuple):
    id: str  # empty if the topic is missing, or the broker too old
    partitions: int


MISSING = Topic("", 0)


async def describe_topics(
    send: Callable[[Any], Awaitable[Any]], names: Sequence[str]
) -> dict[str, Topic]:
    topics = {}
    for found in (await send(_Describe(names))).to_object()["topics"]:
        if found["error_code"] not in (0, errors.UnknownTopicOrPartitionError.errno):
            raise errors.for_code(found["error_code"])(found["topic"])
        number = (found.get("id_high", 0) % 2**64) << 64 | found.get("id_low", 0) % 2**64
        topics[found["topic"]] = Topic(f"{number:032x}" if number else "", len(found["partitions"]))
    return topics


class _ResponseV10(Response):
    API_KEY, API_VERSION = 3, 10
    _BROKERS = CompactArray(
        ("node_id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS
    )
    _PARTITIONS = CompactArray(
        ("error_code", Int16),
        *((name, Int32) for name in ("partition", "leader", "leader_epoch")),
        *((name, _NODES) for name in ("replicas", "isr", "offline_replicas")),
        _TAGS,
    )
    _TOPICS = CompactArray(
        ("error_code", Int16),
        ("topic", _TEXT),
        *_ID,
        ("is_internal", Boolean),
        ("partitions", _PARTITIONS),
        ("operations", Int32),
        _TAGS,
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", _BROKERS),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        ("topics", _TOPICS),
        ("operations", Int32),
        _TAGS,
    )


class _RequestV10(RequestStruct):
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _ResponseV10
    SCHEMA = Schema(
        ("topics", CompactArray(*_ID, ("topic", _TEXT), _TAGS)),
        *((name, Boolean) for name in ("create", "cluster_operations", "topic_operations")),
        _TAGS,
    )


class _Describe(Request[MetadataRequest_v4 | _RequestV10]):
    API_KEY = 3

    def __init__(self, names: Sequence[str]) -> None:
        self._names = list(names)

    def build(self, request_struct_class: Any) -> Any:
        if request_struct_class is MetadataRequest_v4:
            return MetadataRequest_v4(self._names, False)
        return _RequestV10([(0, 0, name, {}) for name in self._names], False, False, False, {})
