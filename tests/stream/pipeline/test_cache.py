"""The cache on a real Redis Cluster of three nodes. `test_scorer.py` has it on a single server."""

import asyncio
import signal
import uuid
from contextlib import ExitStack

import pytest
from redis import Redis

from moodstream.records.results import Moment
from moodstream.stream.host.protocol import Verdict
from moodstream.stream.local.processes import Service, accepts_connections, free_port
from moodstream.stream.pipeline import cache as caching
from moodstream.stream.pipeline import redis_store
from moodstream.stream.pipeline.cache import KEY_PREFIX, VerdictCache
from tests.deployment import wait_for

pytestmark = pytest.mark.slow

PASSWORD = "hunter2"
SLOTS = 16_384
LABELS = ["negative", "positive"]


def verdict(**outputs):
    shares = {"negative": 0.25, "positive": 0.75}
    return Verdict("m", ["text"], {"probabilities": shares} | outputs, targets=[shares, None])


class Node(Redis):
    def __init__(self, folder):
        port, self.bus = free_port(), free_port()
        super().__init__("127.0.0.1", port, password=PASSWORD)
        self.port, self.url = port, f"redis://:{PASSWORD}@127.0.0.1:{port}/0"
        options = f"--bind 127.0.0.1 --port {port} --cluster-port {self.bus} --cluster-enabled yes"
        command = ["redis-server", *options.split(), "--dir", folder, "--requirepass", PASSWORD]
        self.service = Service("Redis", command, folder / "log", lambda: accepts_connections(port))

    def cluster(self, *words):
        return self.execute_command("CLUSTER", *words)


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    nodes = [Node(tmp_path_factory.mktemp("node")) for _ in range(3)]
    with ExitStack() as stack:
        for at, node in enumerate(nodes):
            stack.callback(node.service.stop)
            node.service.start()
            node.service.wait_until_ready()
            node.cluster("SET-CONFIG-EPOCH", at + 1)
            node.cluster("ADDSLOTSRANGE", SLOTS * at // 3, SLOTS * (at + 1) // 3 - 1)
            for other in nodes[:at]:
                node.cluster("MEET", "127.0.0.1", other.port, other.bus)
        wait_for(lambda: all(b"cluster_state:ok" in node.cluster("INFO") for node in nodes))
        yield nodes


@pytest.fixture
def using(nodes, monkeypatch):
    monkeypatch.setattr(redis_store, "TIMEOUT_SECONDS", 30)
    for node in nodes:
        node.flushall()

    def run(test, url=nodes[0].url):
        async def with_cache():
            cache = VerdictCache(url, 60)
            try:
                return await asyncio.wait_for(test(cache), 120)
            finally:
                await cache.close()

        return asyncio.run(with_cache())

    return run


def keys():
    return [uuid.UUID(int=number).hex for number in range(60)]


async def put_all(cache):
    await asyncio.gather(*(cache.put(key, verdict(image_text=key)) for key in keys()))


async def holds_all(cache):
    found = await asyncio.gather(*(cache.get(key, LABELS) for key in keys()))
    return found == [verdict(image_text=key) for key in keys()]


def test_entries_spread_over_the_nodes_and_the_cache_never_goes_off(nodes, using, caplog):
    using(put_all)
    assert using(holds_all, nodes[1].url)
    assert all(node.dbsize() for node in nodes)
    assert all(0 < node.ttl(key) <= 60 for node in nodes for key in node.scan_iter())
    assert caplog.text == ""


@pytest.mark.parametrize("words", ["SALE ENDS FRIDAY", "", "cut off \ud83d"], ids=ascii)
def test_every_output_comes_back_as_it_went_in(using, words):
    stored = verdict(
        emotions={"joy": 0.5},
        sarcasm=0.125,
        image_text=words,
        intensity=1.5,
        transcript=words,
        segments=[Moment(0, 2.5, "positive", None, words)],
    )

    async def round_trip(cache):
        await cache.put("key", stored)
        return await cache.get("key", LABELS)

    assert using(round_trip) == stored


def test_an_entry_is_found_while_its_slot_moves_and_after(nodes, using, caplog):
    async def move(cache):
        await put_all(cache)
        source, target = nodes[:2]
        key = source.randomkey()
        slot = source.cluster("KEYSLOT", key)
        target.cluster("SETSLOT", slot, "IMPORTING", source.cluster("MYID"))
        source.cluster("SETSLOT", slot, "MIGRATING", target.cluster("MYID"))
        source.migrate("127.0.0.1", target.port, key, 0, 30_000, auth=PASSWORD)
        meanwhile = await holds_all(cache)
        for node in (target, source, nodes[2]):
            node.cluster("SETSLOT", slot, "NODE", target.cluster("MYID"))
        return meanwhile, await holds_all(cache)

    assert using(move) == (True, True)
    assert caplog.text == ""


@pytest.mark.parametrize("fault", ["frozen", "full"])
def test_one_failing_node_is_one_outage_that_ends_with_it(nodes, using, caplog, monkeypatch, fault):
    probes, works = [], caching._works

    async def counted(*arguments):
        probes.append(await works(*arguments))
        return probes[-1]

    def set_failing(failing):
        if fault == "full":
            nodes[2].config_set("maxmemory", int(failing))
        else:
            nodes[2].service.process.send_signal(signal.SIGSTOP if failing else signal.SIGCONT)

    async def outlast(cache):
        await put_all(cache)
        set_failing(True)
        try:
            while len(probes) < 2:
                await put_all(cache)
                await asyncio.sleep(0.05)
            assert not any(probes)
        finally:
            set_failing(False)
        while not await holds_all(cache):
            await asyncio.sleep(0.05)

    monkeypatch.setattr(caching, "_works", counted)
    monkeypatch.setattr(redis_store, "TIMEOUT_SECONDS", 0.3 if fault == "frozen" else 30)
    using(outlast)
    assert "Scoring without the cache" in caplog.text
    assert KEY_PREFIX not in caplog.text


def test_another_database_than_0_is_named_as_the_cause(nodes, using, caplog):
    assert not using(holds_all, nodes[0].url.removesuffix("0") + "3")
    assert "only database 0" in caplog.text
