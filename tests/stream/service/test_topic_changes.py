"""Topics that are deleted, recreated, grown or cut by retention under a worker."""

import asyncio
import json
import signal
import time
from contextlib import contextmanager

from aiokafka import TopicPartition
from aiokafka.admin import NewPartitions

from moodstream.stream.kafka.clients import create_topics, new_consumer
from moodstream.stream.kafka.commits import stamped
from tests.deployment import distinct_posts, metric, wait_for


@contextmanager
def frozen(worker):
    worker.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        worker.process.send_signal(signal.SIGCONT)


def recreate(deployment, *topics, partitions=3):
    deployment.delete_topics(*topics)
    settings = deployment.settings.model_copy(update={"partitions": partitions})
    asyncio.run(create_topics(settings, topics))


def test_a_worker_follows_its_topics(deployment):
    def changes(topic, change):
        return metric(worker, "moodstream_topic_changes_total", topic=topic, change=change)

    def count_trend(posts, minutes_ago):
        start = (int(time.time()) // 60 - minutes_ago) * 60_000
        deployment.round_trip(distinct_posts(posts), timestamps=[start] * posts)
        topics = [names.trends_topic]
        deployment.read(lambda found: posts in [trend["posts"] for trend in found], topics)

    names = deployment.settings
    posts, videos = names.posts_topic, names.videos_topic
    # A session that outlasts the freeze, so that no rebalance comes to the worker's aid.
    worker = deployment.start_worker(terms="order", trend_grace_seconds=1, session_seconds=60)
    count_trend(7, minutes_ago=100)
    deployment.round_trip(distinct_posts(5), partition=0)
    deployment.send([b"{"] * 2, partition=0, topic=videos)
    deployment.read(lambda found: len(found) == 2, [names.errors_topic])

    # The new topics look like the old, and are past the old positions before the worker sees them.
    with frozen(worker):
        recreate(deployment, posts, videos)
        deployment.send(fresh := distinct_posts(30), partition=0)
        deployment.send(moved := distinct_posts(4), partition=0, topic=videos)
    deployment.outputs_for(post["id"] for post in fresh + moved)
    wait_for(lambda: deployment.committed() == {0: 30, 1: 0, 2: 0})
    assert changes(posts, "recreated") == changes(videos, "recreated") == 1
    assert f"The topic {posts} was recreated" in worker.log.read_text()

    more = {topic: NewPartitions(4) for topic in (posts, names.sentiment_topic)}
    deployment.admin(lambda admin: admin.create_partitions(more))
    wait_for(lambda: changes(posts, "grown") == changes(names.sentiment_topic, "grown") == 1)
    deployment.round_trip(distinct_posts(100), partition=3)
    deployment.read_records(
        lambda found: any(record.partition == 3 for record in found), [names.sentiment_topic]
    )

    deployment.delete_topics(posts)
    wait_for(lambda: worker.get("/readyz") == (503, f"the topic {posts} does not exist\n"))
    wait_for(
        lambda: 'moodstream_consumer_lag_records{partition="3"' not in worker.get("/metrics")[1]
    )
    assert changes(posts, "deleted") == 1
    assert metric(worker, "moodstream_topic_partitions", topic=posts) == 0
    assert posts not in deployment.admin(lambda admin: admin.list_topics())
    deployment.round_trip(distinct_posts(3), partition=0)  # sending creates it
    wait_for(lambda: deployment.committed() == {0: 3, 1: 0, 2: 0})

    with frozen(worker):
        outputs = (names.sentiment_topic, names.mentions_topic, names.trends_topic)
        recreate(deployment, *outputs, partitions=1)
    count_trend(200, minutes_ago=50)
    assert metric(worker, "moodstream_lost_records_total") == 0
    wait_for(worker.answers_ready)


def test_a_loss_to_retention_is_counted_once_and_a_stale_commit_is_ignored(deployment):
    def lost(worker):
        return metric(worker, "moodstream_lost_records_total", topic=topic)

    def logged(worker):
        lines = (line for line in worker.log.read_text().splitlines() if "Kafka deleted" in line)
        return sorted(json.loads(line)["message"].split(" before")[0] for line in lines)

    async def commit_for_an_earlier_topic():
        async with new_consumer(deployment.settings, group_id=deployment.group) as consumer:
            consumer.assign([partition := TopicPartition(topic, 2)])
            await consumer.position(partition)
            await consumer.commit({partition: stamped(2, "1" * 32)})

    topic = deployment.settings.posts_topic
    deployment.send(old := distinct_posts(10), partition=0)
    deployment.expire(0, before=8)
    deployment.send(unread := distinct_posts(3), partition=2)
    asyncio.run(commit_for_an_earlier_topic())
    first = deployment.start_worker(session_seconds=60)
    deployment.outputs_for(post["id"] for post in old[8:] + unread)
    wait_for(lambda: deployment.committed() == {0: 10, 1: 0, 2: 3})
    assert lost(first) == 0  # a new group was owed nothing

    with frozen(first):
        deployment.send([b""], partition=2)  # answers the fetch that is already waiting
        deployment.send(distinct_posts(5), partition=0)
        deployment.expire(0, before=15)
    wait_for(lambda: deployment.committed()[0] == 15)
    assert (lost(first), logged(first)) == (5, [f"Kafka deleted 5 records of {topic}:0"])

    first.stop()
    deployment.send(later := distinct_posts(9), partition=1)
    deployment.expire(1, before=7)
    second = deployment.start_worker()
    deployment.outputs_for(post["id"] for post in later[7:])
    wait_for(lambda: deployment.committed() == {0: 15, 1: 9, 2: 4})
    assert (lost(second), logged(second)) == (7, [f"Kafka deleted 7 records of {topic}:1"])
