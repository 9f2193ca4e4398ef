import json
import os
import subprocess

import pytest

from tests.commands import moodstream, records
from tests.deployment import distinct_posts, metric, wait_for
from tests.native import at_uri, jetstream, status, streamed, tweet
from tests.pictures import SAMPLES, SUNSHINE, inline


def test_a_repost_is_served_from_the_cache(running):
    (post,) = distinct_posts(1)
    hits = metric(running.workers[0], "moodstream_cache_lookups_total", result="hit")
    (first,) = running.round_trip([post | {"meta": "first"}])
    (repost,) = running.round_trip([post | {"id": "repost", "meta": "second"}])
    assert not first["cached"]
    assert repost == first | {"id": "repost", "meta": "second", "cached": True}
    assert metric(running.workers[0], "moodstream_cache_lookups_total", result="hit") == hits + 1


def test_a_bad_record_harms_no_other(running):
    bad = {
        b"\xff\xfe not json": "invalid_json",
        b"": "invalid_json",
        b'{"text": 5}': "invalid_field",
        b"{}": "empty_post",
        b"[" * 2_000_000: "limit_exceeded",
        b'{"images": [{"path": "a.png"}]}': "media_failed",
    }
    good = distinct_posts(len(bad))
    sent = running.send(
        [r for pair in zip(bad, good, strict=True) for r in (*pair, None)], partition=0
    )
    places = [f"{r.topic}:0:{r.offset}" for r in sent[::3]]
    outputs = running.outputs_for([*places, *(post["id"] for post in good)])
    assert all("label" in outputs[post["id"]] for post in good)
    assert [outputs[place]["error"]["code"] for place in places] == list(bad.values())
    assert outputs[places[0]]["source"] == {
        "topic": sent[0].topic,
        "partition": 0,
        "offset": sent[0].offset,
    }
    assert max(len(json.dumps(outputs[place])) for place in places) < 1000
    wait_for(lambda: running.committed().get(0) == sent[-1].offset + 1)
    assert metric(running.workers[0], "moodstream_posts_total", outcome="skipped") == len(bad)


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_kcat_can_publish_and_read(running, codec):
    kcat = ["kcat", "-q", "-b", running.settings.brokers, "-t"]
    post = json.dumps({"id": f"kcat-{codec}", "text": "I love it " * 10})
    subprocess.run(
        [*kcat, running.settings.posts_topic, "-P", "-z", codec], input=post, text=True, check=True
    )
    running.outputs_for([f"kcat-{codec}"])
    read = subprocess.check_output(
        [*kcat, running.settings.sentiment_topic, "-C", "-e", "-K", "\t"], text=True
    )
    results = dict(line.split("\t") for line in read.splitlines())
    assert json.loads(results[f"kcat-{codec}"])["label"] == "positive"


def test_publish_and_tail_give_what_score_gives(running):
    env, file = os.environ | running.env, SAMPLES / "posts.jsonl"
    scored = records(moodstream("score", file))
    assert moodstream("publish", file, env=env).returncode == 0
    through_kafka = running.outputs_for(result["id"] for result in scored)
    for result in scored:
        assert through_kafka[result["id"]]["label"] == result["label"]
        assert through_kafka[result["id"]]["score"] == pytest.approx(result["score"], abs=0.02)
    tailed = records(moodstream("tail", "--from-beginning", "--count", len(scored), env=env))
    assert len(tailed) == len(scored)
    assert all("label" in result for result in tailed)


def test_publish_names_a_bad_line_and_sends_the_rest(running):
    lines = '{"id": "before", "text": "a"}\n{oops\n{"id": "after", "text": "b"}\n'
    done = moodstream("publish", "-", input=lines, env=os.environ | running.env)
    assert (done.returncode, "line 2" in done.stderr) == (1, True)
    assert len(running.outputs_for(["before", "after"])) == 2


def test_a_record_far_above_kafkas_default_size_is_scored(running):
    (result,) = running.round_trip(
        [{"id": "large", "images": [inline(SUNSHINE + bytes(11_000_000))]}]
    )
    assert result["modalities"] == ["image"]


def test_a_slow_download_holds_up_only_its_post_and_that_posts_edit(running, media_server):
    slow = {"id": "slow", "text": "I love it", "images": [{"url": f"{media_server.url}/held"}]}
    others = distinct_posts(600)
    sent = running.send([slow, {"id": "slow", "text": "I hate it"}, *others], partition=1)
    running.outputs_for(post["id"] for post in others)
    wait_for(lambda: running.committed().get(1) == sent[0].offset)
    wait_for(lambda: metric(running.workers[0], "moodstream_consumer_lag_records") == len(sent))
    media_server.release.set()
    outputs = running.read(lambda found: sum(output["id"] == "slow" for output in found) == 2)
    assert [o["modalities"] for o in outputs if o["id"] == "slow"] == [["text", "image"], ["text"]]
    wait_for(lambda: running.committed().get(1) == sent[-1].offset + 1)


def test_metrics_and_probes(running):
    worker = running.workers[0]
    running.round_trip([{"id": "private", "text": "I love these private words"}])
    wait_for(lambda: metric(worker, "moodstream_posts_total", outcome="scored", label="positive"))
    for stage in ("cache", "tokenise", "forward", "produce"):
        assert metric(worker, "moodstream_stage_duration_seconds_count", stage=stage)
    assert metric(worker, "moodstream_batch_size_posts_count")
    assert metric(worker, "moodstream_end_to_end_latency_seconds_count")
    assert worker.get("/healthz") == worker.get("/readyz") == (200, "ok\n")
    assert "private" not in worker.get("/metrics")[1] + worker.log.read_text()


def test_native_records_are_scored_deleted_or_passed_over(running):
    def count(outcome):
        return metric(running.workers[0], "moodstream_posts_total", outcome=outcome)

    skipped, text = count("skipped"), "Fish & chips, the best <3"
    page = {"data": [tweet(text, "11"), tweet(text, "12")], "meta": {"result_count": 2}}
    like = jetstream(collection="app.bsky.feed.like")
    running.send([like, streamed("delete", "1"), jetstream(text), page], partition=2)
    lines = [{"id": "plain", "text": text}, status(text), like, jetstream(operation="delete")]
    done = moodstream(
        "publish", "-", input="\n".join(map(json.dumps, lines)), env=os.environ | running.env
    )
    assert done.stderr.startswith("Passed over 1 events that are not posts\nPublished 3 posts")
    outputs = running.outputs_for(["plain", at_uri(), status()["uri"], "11", "12"])
    assert len({output["score"] for output in outputs.values()}) == 1
    assert running.read(bool, [running.settings.deletes_topic]) == [{"version": 1, "id": at_uri()}]
    assert count("skipped") == skipped + 2
    wait_for(lambda: running.committed().get(2, 0) >= 4)


def test_a_spreadsheets_other_columns_come_back_as_meta(running, tmp_path):
    (tmp_path / "a.csv").write_text("ID;Comment;Shop\nrow-1;Lovely;Leeds\n", encoding="utf-8-sig")
    assert moodstream("publish", tmp_path / "a.csv", env=os.environ | running.env).returncode == 0
    assert running.outputs_for(["row-1"])["row-1"]["meta"] == {"Shop": "Leeds"}


def test_records_that_fail_or_crash_the_decoder_harm_no_other(deployment, faulty_decoder):
    deployment.start_worker()
    posts = distinct_posts(40)
    for at, fault in ((10, "raise"), (30, "crash")):
        posts.insert(at, {"id": fault, "images": [inline(fault.encode())]})
    outputs = deployment.round_trip(posts)
    errors = {output["id"]: output["error"]["code"] for output in outputs if "error" in output}
    assert errors == {"raise": "model_failed", "crash": "model_failed"}
