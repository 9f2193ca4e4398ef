"""The pipeline, with the shipped model in its own process and a real Redis."""

import asyncio
import errno
import json
import os
import signal
import uuid

import psutil
import pytest
from prometheus_client import REGISTRY
from redis import Redis

from moodstream.feeds.events import parse_events
from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.posts import Post, Rejected
from moodstream.stream.media.reader import MediaReader
from moodstream.stream.pipeline import scorer
from moodstream.stream.pipeline.cache import KEY_PREFIX, VerdictCache
from moodstream.stream.pipeline.scorer import Scorer
from moodstream.stream.settings import ScoringSettings
from tests.pictures import RAIN, SUNSHINE, inline


class Pipeline:
    def __init__(self, runner, scorer, settings):
        self.run, self.scorer, self.settings = runner.run, scorer, settings

    def score(self, *posts):
        async def together():
            parsed = [parse_events(json.dumps(post).encode(), FeedOptions())[0] for post in posts]
            scoring = (self.scorer.score(post, post.id or "") for post in parsed)
            return await asyncio.gather(*scoring)

        return self.run(together())

    def one(self, **post):
        return self.score(post)[0]

    @property
    def model_process(self):
        children = psutil.Process().children()
        return next(
            child for child in children if "moodstream.stream.host.server" in child.cmdline()
        )


@pytest.fixture(scope="module")
def pipeline(services, faulty_decoder):
    settings = ScoringSettings(allowed_networks="127.0.0.1/32")

    async def start():
        cache = VerdictCache(services.redis_url, expiry_seconds=600)
        return await Scorer(
            settings, MediaReader(settings, None, confined=True), cache
        ).__aenter__()

    with asyncio.Runner() as runner:
        scorer = runner.run(start())
        yield Pipeline(runner, scorer, settings)
        runner.run(scorer.__aexit__())


@pytest.fixture
def redis(services):
    with Redis.from_url(services.redis_url) as client:
        yield client


def fresh_text():
    return f"I love it, order {uuid.uuid4().hex[:8]}"


def posts_computed():
    return REGISTRY.get_sample_value("moodstream_batch_size_posts_sum", {"model": "post"}) or 0


def test_a_result_follows_the_contract(pipeline):
    result = pipeline.one(id="p", text="Lovely", images=[inline(SUNSHINE), inline(RAIN)], meta=[1])
    shares = result.probabilities
    assert (result.version, result.id, result.meta, result.warnings) == (1, "p", [1], [])
    assert result.modalities == ["text", "image"]
    assert sum(shares.values()) == pytest.approx(1, abs=1e-3)
    assert shares[result.label] == max(shares.values())
    assert result.score == pytest.approx(shares["positive"] - shares["negative"])


def test_a_bare_link_beside_an_image_is_not_counted_as_text(pipeline):
    assert pipeline.one(text="https://example.com/a", images=[inline(RAIN)]).modalities == ["image"]


def test_equal_posts_in_a_batch_are_computed_once(pipeline):
    text, before = fresh_text(), posts_computed()
    results = pipeline.score(*({"id": n, "text": text, "meta": n} for n in range(20)))
    assert posts_computed() == before + 1
    assert [(result.id, result.meta) for result in results] == [(str(n), n) for n in range(20)]


def test_the_cache_expires_and_holds_nothing_of_the_post(pipeline, redis):
    post = {"id": "private-id", "text": "private words", "meta": "private-meta"}
    first, again = pipeline.one(**post), pipeline.one(**post)
    (key,) = redis.keys()
    assert (first.cached, again.cached, again.probabilities) == (False, True, first.probabilities)
    assert 0 < redis.ttl(key) <= 600
    assert b"private" not in key + redis.get(key)


def test_the_cache_follows_what_a_url_holds(pipeline, redis, media_server):
    images = [{"url": f"{media_server.url}/picture"}]
    sunny = pipeline.one(images=images)
    assert pipeline.one(images=[inline(SUNSHINE)]).cached
    media_server.picture = RAIN
    assert pipeline.one(images=images).probabilities != sunny.probabilities


def test_another_model_does_not_read_the_entry(pipeline, redis, monkeypatch):
    pipeline.one(text="Lovely")
    monkeypatch.setattr(pipeline.scorer.post_model.ready, "engine", "other weights")
    assert not pipeline.one(text="Lovely").cached


@pytest.mark.parametrize(
    "junk",
    [
        b"\xff",
        b"{}",
        *(
            b'{"model":"m","modalities":[],"outputs":{%s}}' % outputs
            for outputs in (b'"probabilities":{"x":1}', b'"id":5', b'"other":5')
        ),
    ],
)
def test_a_corrupt_entry_is_replaced(pipeline, redis, junk):
    first = pipeline.one(text="Lovely")
    redis.set(redis.keys(f"{KEY_PREFIX}*")[0], junk)
    assert pipeline.one(text="Lovely") == first
    assert pipeline.one(text="Lovely").cached


def test_failed_media_are_named_and_the_rest_is_scored(pipeline, redis):
    images = [{"path": "a.png"}, inline(RAIN), inline(b"junk"), {"data": "!"}]
    result = pipeline.one(text="Awful", images=images)
    assert result.probabilities == pipeline.one(text="Awful", images=[inline(RAIN)]).probabilities
    assert {warning.code for warning in result.warnings} == {"media_failed"}
    assert [w.message.split("`")[1] for w in result.warnings] == [
        "images[0]",
        "images[2]",
        "images[3]",
    ]
    assert not pipeline.one(text="Awful", images=images).cached


def test_a_post_with_nothing_but_a_failed_image_is_rejected(pipeline):
    rejected = pipeline.one(images=[inline(b"junk")])
    assert isinstance(rejected, Rejected)
    assert (rejected.code, "not an image" in rejected.message) == ("media_failed", True)


@pytest.mark.parametrize("fault", ["stopped", "frozen"])
def test_scoring_goes_on_without_redis_and_the_cache_returns(pipeline, services, fault):
    redis = services.redis
    redis.stop() if fault == "stopped" else redis.process.send_signal(signal.SIGSTOP)
    try:
        assert [pipeline.one(text=fresh_text()).label for _ in range(3)] == ["positive"] * 3
    finally:
        redis.start() if fault == "stopped" else redis.process.send_signal(signal.SIGCONT)
    for _ in range(100):
        pipeline.run(asyncio.sleep(0.2))
        if pipeline.one(text="Lovely").cached:
            return
    pytest.fail("the cache did not come back")


def test_a_post_that_fails_its_batch_harms_no_other(pipeline):
    bad = {"images": [inline(b"raise")]}
    results = pipeline.score(
        *({"text": fresh_text()} for _ in range(5)), bad, {"text": fresh_text()}
    )
    assert results.pop(5).code == "model_failed"
    assert [result.label for result in results] == ["positive"] * 6


def test_an_image_that_crashes_the_process_costs_only_that_image(pipeline):
    result = pipeline.one(text=fresh_text(), images=[inline(b"crash")])
    assert (result.label, result.modalities) == ("positive", ["text"])
    assert [warning.code for warning in result.warnings] == ["media_failed"]


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "hung"])
def test_a_lost_model_process_costs_no_post(pipeline, monkeypatch, fault):
    monkeypatch.setattr(pipeline.settings, "model_timeout_seconds", 3)
    os.kill(pipeline.model_process.pid, fault)
    assert pipeline.one(text=fresh_text()).label == "positive"


def test_a_model_that_is_short_of_cores_gets_its_time_and_one_that_spins_does_not(
    pipeline, monkeypatch
):
    pipeline.one(images=[inline(SUNSHINE)])
    monkeypatch.setattr(pipeline.settings, "model_timeout_seconds", 4)
    process = pipeline.model_process
    assert pipeline.one(images=[inline(SUNSHINE + b"starved")]).modalities == ["image"]
    assert pipeline.model_process == process
    assert pipeline.one(images=[inline(b"spin")]).code == "model_failed"


@pytest.mark.parametrize("killed", [False, True], ids=["as a rule", "after a lost process"])
def test_posts_behind_costly_ones_do_not_wait_for_them(pipeline, killed):
    async def run():
        filler = "The train leaves at nine. " * 1500
        texts = [f"I hate this awful service, {uuid.uuid4()}. {filler}" for _ in range(2)]
        costly = [asyncio.create_task(pipeline.scorer.score(Post(text=t), "")) for t in texts]
        await asyncio.sleep(0.1)
        if killed:
            pipeline.model_process.kill()
            await asyncio.sleep(0.1)
        await pipeline.scorer.score(Post(text=fresh_text()), "")
        return [task.done() for task in costly], await asyncio.gather(*costly)

    done, results = pipeline.run(run())
    assert (done, [result.label for result in results]) == ([False] * 2, ["negative"] * 2)


def fail_in_result(monkeypatch, error, when):
    real = scorer._result

    def result(post, *arguments):
        if when(post):
            raise error
        return real(post, *arguments)

    monkeypatch.setattr(scorer, "_result", result)


def test_a_bug_on_one_record_is_its_error_and_quotes_nothing(pipeline, monkeypatch, caplog):
    fail_in_result(monkeypatch, KeyError("private"), lambda post: post.id == "bad")
    bad, good = pipeline.score({"id": "bad", "text": "private"}, {"text": fresh_text()})
    assert (bad.code, good.label) == ("internal_error", "positive")
    assert "KeyError in result" in bad.message
    assert "private" not in bad.message + caplog.text


@pytest.mark.parametrize(
    ("error", "when"),
    [
        (KeyError(), lambda _: True),
        (OSError(errno.ENOSPC, ""), lambda post: post.id),
        (MemoryError(), lambda post: post.id),
    ],
    ids=["on every record", "a full disk", "no memory"],
)
def test_a_fault_of_the_system_rejects_no_post(pipeline, monkeypatch, error, when):
    fail_in_result(monkeypatch, error, when)
    with pytest.raises(type(error)):
        pipeline.one(id="good", text="Lovely")


def test_the_cache_and_the_result_carry_whichever_heads_a_model_has(new_model, services):
    tags = {"emotions": {"classes": ["joy", "fear"]}, "sarcasm": {"classes": ["sarcastic"]}}
    settings = ScoringSettings(post_model=str(new_model("text", tags=tags)), precision="fp32")

    async def run():
        media = MediaReader(settings, None, confined=True)
        async with Scorer(settings, media, VerdictCache(services.redis_url, 60)) as own:
            return [await own.score(Post(text="good a"), "") for _ in range(2)]

    first, again = asyncio.run(run())
    assert (list(first.emotions), 0 < first.sarcasm < 1) == (["joy", "fear"], True)
    assert (again.cached, again.emotions, again.sarcasm) == (True, first.emotions, first.sarcasm)
