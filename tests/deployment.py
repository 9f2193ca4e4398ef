"""Topics and workers of one test's own, on the real broker."""

import asyncio
import json
import time
import uuid
from contextlib import nullcontext

import psutil
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from prometheus_client.parser import text_string_to_metric_families

from moodstream.stream.kafka.clients import admin_client, create_topics, new_producer, topic_reader
from moodstream.stream.local.launcher import LocalWorker
from moodstream.stream.settings import KafkaSettings

PATIENCE_SECONDS = 180


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
    return found


def distinct_posts(count):
    run = uuid.uuid4().hex[:6]
    return [{"id": f"{run}-{n}", "text": f"Order {run} {n} came"} for n in range(count)]


class Deployment:
    def __init__(self, services, folder):
        self.services, self.folder, self.workers = services, folder, []
        self.group = uuid.uuid4().hex[:8]
        self.names = {
            name: f"{self.group}-{field.default}"
            for name, field in KafkaSettings.model_fields.items()
            if name.endswith("_topic")
        }
        self.names |= {"brokers": services.brokers, "group": self.group}
        self.settings = KafkaSettings(**self.names, partitions=3)
        self.env = {f"MOODSTREAM_{name.upper()}": value for name, value in self.names.items()}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.stop()
            print(worker.log.read_text())

    def start_worker(self, wait=True, port=0, **settings):
        defaults = {
            "redis_url": self.services.redis_url,
            "session_seconds": 6,
            "partitions": 3,
        }
        worker = LocalWorker(
            self.folder / f"worker-{len(self.workers)}.log", self.names | defaults | settings, port
        )
        self.workers.append(worker)
        worker.start()
        if wait:
            worker.wait_until_ready(1200)
        return worker

    def create_topics(self, **changes):
        settings = self.settings.model_copy(update=changes)
        asyncio.run(create_topics(settings, settings.topics))

    def send(
        self, posts, partition=None, topic=None, timestamps=None, transactional=False, key=None
    ):
        key = key or (None if partition is None else b"not an id")
        topic = topic or self.settings.posts_topic
        options = {"linger_ms": 20, "transactional_id": self.group if transactional else None}

        async def run():
            await create_topics(self.settings, [topic])
            async with (
                new_producer(self.settings, **options) as producer,
                producer.transaction() if transactional else nullcontext(),
            ):
                values = (json.dumps(p).encode() if isinstance(p, dict) else p for p in posts)
                sent = [
                    await producer.send(topic, value, key, partition, timestamps and timestamps[at])
                    for at, value in enumerate(values)
                ]
                return await asyncio.gather(*sent)

        return asyncio.run(run())

    def read_records(self, until, topics):
        """Records from the start of their topics, until the list satisfies `until`."""

        async def run():
            found = []
            async with (
                asyncio.timeout(PATIENCE_SECONDS),
                topic_reader(self.settings, *topics, from_beginning=True) as reader,
            ):
                while not until(found):
                    for batch in (await reader.getmany(timeout_ms=200)).values():
                        found += batch
            return found

        return asyncio.run(run())

    def read(self, until, topics=None):
        """Likewise for outputs, whose key must be their id if they have one."""
        found = []

        def enough(records):
            for record in records[len(found) :]:
                found.append(json.loads(record.value))
                assert found[-1].get("id") in (None, record.key.decode())
            return until(found)

        self.read_records(
            enough, topics or (self.settings.sentiment_topic, self.settings.errors_topic)
        )
        return found

    def outputs_for(self, ids):
        ids = set(ids)
        found = self.read(lambda found: ids <= {output["id"] for output in found})
        return {output["id"]: output for output in found if output["id"] in ids}

    def round_trip(self, posts, **options):
        self.send(posts, **options)
        outputs = self.outputs_for(post["id"] for post in posts)
        return [outputs[post["id"]] for post in posts]

    def admin(self, action):
        async def run():
            async with admin_client(self.settings) as admin:
                return await action(admin)

        return asyncio.run(run())

    def delete_topics(self, *names):
        self.admin(lambda admin: admin.delete_topics(list(names)))
        wait_for(lambda: not {*names} & {*self.admin(lambda admin: admin.list_topics())})

    def expire(self, partition, before):
        """What retention does to `posts`."""
        place = TopicPartition(self.settings.posts_topic, partition)
        self.admin(lambda admin: admin.delete_records({place: RecordsToDelete(before)}))

    def committed(self):
        offsets = self.admin(lambda admin: admin.list_consumer_group_offsets(self.group))
        return {tp.partition: found.offset for tp, found in offsets.items()}


def model_processes(worker):
    children = psutil.Process(worker.process.pid).children()
    return [child for child in children if "host.server" in " ".join(child.cmdline())]


def metric(worker, name, **labels):
    """The sum of the samples with these labels."""
    families = text_string_to_metric_families(worker.get("/metrics")[1])
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())
