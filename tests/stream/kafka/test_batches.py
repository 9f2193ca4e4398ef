"""Batches that no ordinary client writes, and that the broker takes all the same."""

import asyncio
import json
import os
import struct
import subprocess
import time

import cramjam
import pytest
from aiokafka import codec
from aiokafka.errors import NotLeaderForPartitionError
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.util import calc_crc32c, encode_varint_py

from moodstream.stream.kafka.batches import MOST_HEADERS, MOST_UNPACKED_BYTES, UNREADABLE
from moodstream.stream.kafka.clients import new_consumer, new_producer
from moodstream.stream.trends.progress import oldest_waiting_ms
from tests.commands import moodstream
from tests.deployment import wait_for

CODECS = {
    "none": bytes,
    "gzip": lambda data: bytes(cramjam.gzip.compress(data, level=1)),
    "snappy": codec.snappy_encode,
    "lz4": lambda data: codec.lz4_encode(data, level=1),
    "zstd": codec.zstd_encode,
}
LATIN_1 = (b"caf\xe9", b"1")


def number(value):
    encoded = bytearray()
    encode_varint_py(value, encoded.append)
    return bytes(encoded)


def sized(data):
    return number(-1) if data is None else number(len(data)) + data


def record(at, value, headers=(), key=None, attributes=0):
    start = [bytes([attributes]), number(0), number(at), sized(key), sized(value)]
    pairs = (sized(name) + sized(content) for name, content in headers)
    return sized(b"".join([*start, number(len(headers)), *pairs]))


def post(name):
    return json.dumps({"id": name, "text": "I love it"}).encode()


def produce(deployment, records, packing="none", stamp=None, trailer=b""):
    """Returns the first offset."""
    stamp = int(time.time() * 1000) if stamp is None else stamp
    fields = (list(CODECS).index(packing), len(records) - 1, stamp, stamp, -1, -1, -1, len(records))
    checked = struct.pack(">hiqqqhii", *fields) + CODECS[packing](b"".join(records)) + trailer
    batch = struct.pack(">qiibI", 0, len(checked) + 9, -1, 2, calc_crc32c(checked)) + checked

    async def run():
        async with new_producer(deployment.settings) as producer:
            topics = [(deployment.settings.posts_topic, [(0, batch)])]
            return await producer.client.send(1, ProduceRequest(None, -1, 30_000, topics))

    error = NotLeaderForPartitionError.errno  # as for a moment in a new topic
    while error == NotLeaderForPartitionError.errno:
        _, error, offset, *_ = asyncio.run(run()).topics[0][1][0]
    assert error == 0
    return offset


@pytest.mark.parametrize("packing", CODECS)
def test_a_header_name_that_is_not_utf_8_costs_neither_the_record_nor_its_origin(running, packing):
    headers = [LATIN_1, (b"moodstream-origin", packing.encode())]
    before, after = f"{packing}-before", f"{packing}-after"
    odd = record(1, b'{"text": "I love it"}', headers)
    produce(running, [record(0, post(before)), odd, record(2, post(after))], packing)
    outputs = running.outputs_for([before, packing, after])
    assert [output["label"] for output in outputs.values()] == ["positive"] * 3


def test_odd_headers_keys_timestamps_and_offsets_are_scored(running):
    ours = [(b"moodstream-origin", None), (b"moodstream-published", None)]
    fausts = [(b"Faust-Ag-ReplyTo", b"\xff"), (b"Faust-Ag-CorrelationId", b"\xff")]
    odd = {
        "null headers": {"headers": [*ours, (b"", b"")]},
        "repeated headers": {"headers": [(b"moodstream-published", b"9" * 5000)] * 2},
        "Faust's headers": {"headers": fausts},
        "binary key": {"key": b"\xff\x00"},
        "empty key": {"key": b""},
        "attributes": {"attributes": 0xFF},
    }
    for name, parts in odd.items():
        produce(running, [record(0, post(name), **parts)])
    stamps = {f"stamped {stamp}": stamp for stamp in (-1, 0, -5, -(2**62))}
    for name, stamp in stamps.items():
        produce(running, [record(0, post(name))], stamp=stamp)
    offsets = {f"offset {at}": at for at in (1_000_000, -7, 1, 0)}
    first = produce(running, [record(at, post(name)) for name, at in offsets.items()])
    outputs = running.outputs_for([*odd, *stamps, *offsets])
    assert {output["label"] for output in outputs.values()} == {"positive"}
    wait_for(lambda: running.committed().get(0) == first + len(offsets))


def test_bytes_after_a_compressed_stream_cost_no_record(running):
    produce(running, [record(0, post("trailer"))], "gzip", trailer=b"junk")
    assert running.outputs_for(["trailer"])["trailer"]["label"] == "positive"


def test_a_batch_that_unpacks_beyond_the_bound_gives_each_record_an_output(running):
    values = [post("first"), *[bytes(MOST_UNPACKED_BYTES // 2)] * 2, post("last")]
    first = produce(running, [record(at, value) for at, value in enumerate(values)], "zstd")
    places = [f"{running.settings.posts_topic}:0:{first + at}" for at in (1, 2, 3)]
    outputs = running.outputs_for(["first", *places])
    assert outputs["first"]["label"] == "positive"
    assert outputs[places[0]]["error"]["code"] == "limit_exceeded"
    assert [outputs[place]["excerpt"] for place in places[1:]] == [UNREADABLE.decode()] * 2


def test_the_other_consumers_read_them_too(deployment):
    async def oldest(admin):
        async with new_consumer(deployment.settings) as probe:
            return await oldest_waiting_ms(admin, probe, topic, deployment.group)

    deployment.create_topics()
    topic, headers = deployment.settings.posts_topic, [LATIN_1, (b"moodstream-published", b"1234")]
    produce(deployment, [record(0, b"a", headers)], "lz4", stamp=-1)
    produce(deployment, [record(0, b"b", [(b"", None)] * 600_000)], "zstd")
    assert deployment.admin(oldest) == 1234
    first, second = deployment.read_records(lambda found: len(found) == 2, [topic])
    assert first.headers == (("caf\ufffd", b"1"), ("moodstream-published", b"1234"))
    assert (second.value, len(second.headers)) == (b"b", MOST_HEADERS)

    kcat = ["kcat", "-P", "-b", deployment.settings.brokers, "-H", b"caf\xe9=1", "-t"]
    subprocess.run([*kcat, deployment.settings.sentiment_topic], input=b'{"id":"a"}', check=True)
    tailed = moodstream("tail", "--from-beginning", "--count=1", env=os.environ | deployment.env)
    assert json.loads(tailed.stdout) == {"id": "a"}
