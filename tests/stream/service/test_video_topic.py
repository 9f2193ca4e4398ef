from tests.deployment import distinct_posts, metric, model_processes, wait_for
from tests.pictures import inline
from tests.recordings import REVIEW, TWO_BRANDS


def model_roles(worker):
    return sorted(child.cmdline()[-1] for child in model_processes(worker))


def test_a_clip_on_posts_is_moved_scored_and_cached(deployment, media_server):
    worker, topics = deployment.start_worker(allowed_networks="127.0.0.1/32"), deployment.settings
    deployment.round_trip(distinct_posts(1))
    assert model_roles(worker) == ["post"]

    (sent,) = deployment.send([{"video": inline(REVIEW.read_bytes()), "meta": 1}], partition=0)
    place = f"{topics.posts_topic}:0:{sent.offset}"
    first = deployment.outputs_for([place])[place]
    assert (first["label"], first["cached"], first["meta"]) == ("negative", False, 1)
    assert "soup" in first["transcript"]
    assert model_roles(worker) == ["post", "video"]
    assert metric(worker, "moodstream_posts_total", outcome="moved") == 1

    media_server.picture = REVIEW.read_bytes()
    repost = {"id": "repost", "video": {"url": f"{media_server.url}/flaky"}}
    deployment.send([repost], topic=topics.videos_topic)
    assert deployment.outputs_for(["repost"])["repost"] == first | {
        "id": "repost",
        "cached": True,
        "meta": None,
    }

    spoken = {
        "id": "two",
        "video": inline(TWO_BRANDS.read_bytes()),
        "targets": ["iPhone", "Nokia"],
    }
    deployment.send([spoken])
    targets = deployment.outputs_for(["two"])["two"]["targets"]
    assert {t["term"]: t["label"] for t in targets} == {"iPhone": "positive", "Nokia": "negative"}


def test_a_backlog_of_clips_holds_up_no_text_and_survives_kill_9(deployment, media_server):
    deployment.start_worker(allowed_networks="127.0.0.1/32", download_seconds=120)
    media_server.picture = REVIEW.read_bytes()
    video = {"url": f"{media_server.url}/held", "transcript": "I love it"}
    clips = [{"id": f"held-{number}", "video": video} for number in range(30)]
    deployment.send(clips, partition=0)
    wait_for(lambda: media_server.requests)
    assert len(deployment.round_trip(distinct_posts(50), partition=0)) == 50
    wait_for(lambda: metric(deployment.workers[0], "moodstream_consumer_lag_records") == len(clips))

    deployment.workers[0].process.kill()
    media_server.release.set()
    deployment.start_worker(allowed_networks="127.0.0.1/32")
    outputs = deployment.outputs_for(clip["id"] for clip in clips).values()
    assert {(output["label"], len(output["segments"])) for output in outputs} == {("positive", 1)}
