"""Ids in against ids out, while things break."""

import asyncio
import signal
import time
from contextlib import suppress

import psutil
from aiokafka import TopicPartition
from aiokafka.admin import NewTopic

from moodstream.errors import StartupError
from moodstream.stream.kafka.clients import new_consumer
from moodstream.stream.local.processes import free_port
from tests.deployment import distinct_posts, metric, model_processes, wait_for


def scored(worker):
    return metric(worker, "moodstream_posts_total", outcome="scored")


def results_written(deployment):
    async def run():
        async with new_consumer(deployment.settings) as consumer:
            places = [TopicPartition(deployment.settings.sentiment_topic, at) for at in range(3)]
            return sum((await consumer.end_offsets(places)).values())

    return asyncio.run(run())


def two_free_ports():
    while True:
        with suppress(StartupError):
            return free_port(free_port() + 1) - 1


def assert_all_scored(deployment, posts):
    outputs = deployment.outputs_for(post["id"] for post in posts)
    assert [output for output in outputs.values() if "error" in output] == []


def test_kill_9_in_mid_stream_loses_nothing(deployment, media_server):
    # The held post keeps the stream unfinished however fast the machine is.
    held = {"id": "held", "images": [{"url": f"{media_server.url}/held"}]}
    posts = distinct_posts(2000)
    posts.insert(700, held)
    deployment.send(posts)
    settings = {"allowed_networks": "127.0.0.1/32", "download_seconds": 120, "batch_size": 32}
    first = deployment.start_worker(**settings)
    wait_for(lambda: media_server.requests and sum(deployment.committed().values()) > 0)
    first.process.kill()
    first.process.wait()
    assert sum(deployment.committed().values()) < len(posts)
    media_server.release.set()
    deployment.start_worker(**settings)
    assert_all_scored(deployment, posts)


def test_a_hung_model_does_not_outlive_a_killed_worker(deployment):
    worker = deployment.start_worker()
    (model,) = model_processes(worker)
    model.suspend()
    worker.process.kill()
    with suppress(psutil.NoSuchProcess):
        try:
            wait_for(lambda: model.status() == psutil.STATUS_ZOMBIE)
        finally:
            model.kill()


def test_workers_joining_and_leaving_lose_nothing(deployment):
    first = deployment.start_worker(batch_size=16, threads=1)
    second, posts = deployment.start_worker(wait=False, batch_size=16, threads=1), []

    def feed():
        posts.extend(batch := distinct_posts(30))
        deployment.send(batch)
        return second.answers_ready() and scored(second) > 30

    wait_for(feed)
    posts.extend(batch := distinct_posts(600))
    deployment.send(batch)
    first.process.send_signal(signal.SIGTERM)
    assert first.process.wait(60) == 0
    assert_all_scored(deployment, posts)
    wait_for(lambda: sum(deployment.committed().values()) == len(posts))


def test_a_slow_post_holds_up_no_rebalance_and_gets_one_result(deployment, media_server):
    settings = {"allowed_networks": "127.0.0.1/32", "download_seconds": 120, "session_seconds": 60}
    held = [{"id": f"held-{n}", "images": [{"url": f"{media_server.url}/held/{n}"}]} for n in "012"]
    for partition, post in enumerate(held):
        deployment.send([post], partition=partition)
    first = deployment.start_worker(**settings)
    wait_for(lambda: len(media_server.requests) == 3)
    second = deployment.start_worker(**settings)
    for partition in range(3):
        deployment.round_trip(distinct_posts(1), partition=partition)
    wait_for(lambda: scored(first) and scored(second))
    media_server.release.set()
    assert_all_scored(deployment, held)
    for worker in (first, second):
        worker.stop()
    assert results_written(deployment) == 6


def test_a_worker_that_was_dropped_writes_nothing_that_its_successor_has(deployment, media_server):
    settings = {"allowed_networks": "127.0.0.1/32", "download_seconds": 120, "threads": 1}
    deployment.send([{"id": "a", "images": [{"url": f"{media_server.url}/held"}]}], partition=0)
    first = deployment.start_worker(**settings)
    wait_for(lambda: media_server.requests)
    first.process.send_signal(signal.SIGSTOP)
    try:
        media_server.release.set()
        deployment.send([{"id": "a", "text": "An edit"}], partition=0)
        deployment.start_worker(**settings)
        wait_for(lambda: deployment.committed().get(0) == 2)
    finally:
        first.process.send_signal(signal.SIGCONT)
    first.stop()
    assert results_written(deployment) == 2


def test_a_broker_restart_loses_nothing(deployment, services):
    posts = distinct_posts(1500)
    deployment.send(posts)
    worker = deployment.start_worker(batch_size=16)
    wait_for(lambda: scored(worker))
    services.kafka.process.kill()
    services.kafka.process.wait()
    wait_for(lambda: worker.get("/readyz")[0] == 503)
    services.kafka.start()
    services.kafka.wait_until_ready()
    assert_all_scored(deployment, posts)
    wait_for(lambda: sum(deployment.committed().values()) == len(posts))


def test_an_output_that_the_broker_refuses_becomes_an_error_and_harms_no_other(deployment):
    small = NewTopic(
        deployment.settings.sentiment_topic, 1, 1, topic_configs={"max.message.bytes": "2000"}
    )
    deployment.admin(lambda admin: admin.create_topics([small]))
    posts = distinct_posts(60)
    deployment.send([*posts[:30], {"id": "large", "text": "a", "meta": "m" * 5000}, *posts[30:]])
    deployment.start_worker()
    assert_all_scored(deployment, posts)
    assert deployment.outputs_for(["large"])["large"]["error"]["code"] == "output_rejected"


def test_a_worker_that_cannot_progress_turns_unhealthy_and_exits_uncommitted(
    deployment, media_server
):
    worker = deployment.start_worker(
        stall_seconds=8, allowed_networks="127.0.0.1/32", download_seconds=120
    )
    deployment.send([{"images": [{"url": f"{media_server.url}/held"}]}], partition=0)
    wait_for(lambda: worker.get("/healthz")[0] == 503)
    assert worker.process.wait(60) == 1
    assert deployment.committed().get(0, 0) == 0


def test_a_slow_batch_does_not_cost_the_worker_its_place_in_the_group(deployment):
    """Each poll's records take several times the stall limit, though posts keep finishing."""
    worker = deployment.start_worker(stall_seconds=7, batch_size=1, threads=1)
    (model,) = model_processes(worker)
    posts = [post | {"text": post["text"] * 8} for post in distinct_posts(200)]
    model.suspend()
    deployment.send(posts, partition=0)
    for _ in range(10):
        time.sleep(1.5)
        done = scored(worker)
        while scored(worker) == done:
            model.resume()
            time.sleep(0.005)
            model.suspend()
    (group,) = deployment.admin(lambda admin: admin.describe_consumer_groups([deployment.group]))
    model.resume()
    assert group.groups[0][2] == "Stable"
    wait_for(lambda: deployment.committed().get(0) == len(posts))
    assert scored(worker) == len(posts)


def test_one_command_keeps_several_workers_running(deployment):
    parent = deployment.start_worker(processes=2, port=two_free_ports())
    workers = psutil.Process(parent.process.pid).children
    first, _ = workers()
    deployment.send(posts := distinct_posts(400))
    first.kill()
    assert_all_scored(deployment, posts)
    wait_for(lambda: len(workers()) == 2 and first not in workers())
    left = workers(recursive=True)
    parent.process.terminate()
    assert parent.process.wait(60) == 0
    assert psutil.wait_procs(left, 30)[1] == []
