"""No record stops a worker."""

import asyncio
import base64
import json
import os

from hypothesis import given, settings
from hypothesis import strategies as st

from moodstream.feeds.events import parse_events
from moodstream.feeds.limits import FeedOptions
from moodstream.stream.kafka.clients import new_producer
from tests.deployment import distinct_posts, metric
from tests.native import jetstream, status, streamed, tweet
from tests.pictures import SUNSHINE, inline
from tests.recordings import record, silence

ODD = [
    "",
    " ",
    "\ud83d",
    "\x00",
    "acme",
    "#Acme\u0301",
    "😡\u200d",
    "\ufdfa",
    "../",
    "1e999",
    "</s>",
]
TEXTS = st.lists(st.sampled_from(ODD) | st.text(max_size=5), max_size=4).map("".join)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.just(10**400) | TEXTS
VALUES = st.recursive(
    SCALARS,
    lambda of: st.lists(of, max_size=3) | st.dictionaries(TEXTS, of, max_size=3),
    max_leaves=5,
)
CARRIED = ["moodstream-origin", "moodstream-published"]
HEADER_VALUES = st.none() | st.binary(max_size=9) | st.integers().map(b"%d".__mod__)
HEADERS = st.lists(
    st.tuples(st.sampled_from(CARRIED) | st.text(max_size=3), HEADER_VALUES), max_size=3
)
TIMESTAMPS = st.none() | st.integers(0, 10**12)

# Loaded into the worker, to stand for a bug at each stage.
BUGS = """
import sys
if "worker" in sys.orig_argv:
    from moodstream.stream.pipeline import scorer
    from moodstream.stream.service import outputs
    def plant(module, name, trigger):
        real = getattr(module, name)
        def faulty(first, *others):
            if trigger in repr(first) and "internal_error" not in repr(first):
                raise ZeroDivisionError
            return real(first, *others)
        setattr(module, name, faulty)
    plant(scorer, "parse_events", "bug in parsing")
    plant(scorer, "_result", "bug in scoring")
    plant(outputs, "to_json", "bug in writing")
"""


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def changed(value, path, new):
    if not path:
        return new
    (copy := value.copy())[path[0]] = changed(value[path[0]], path[1:], new)
    return copy


def odd_records(clip):
    """Every field of every kind of record, each with values of its own type and of any other."""
    media = [inline(SUNSHINE), {"url": "http://127.0.0.1:1/"}, {"path": "a.png"}]
    plain = {"id": "a", "text": "I love Acme", "created_at": "now", "lang": "en", "meta": {"a": 1}}
    plain["targets"] = ["Acme", {"term": "love"}]
    sound = [
        plain,
        plain | {"images": media},
        {"video": {"data": clip, "start": 0, "end": 1, "transcript": "so good"}, "text": "Acme"},
        jetstream("Acme"),
        status("Acme"),
        streamed("update", status("Acme")),
        {"data": [tweet("Acme")]},
    ]
    drawn = [{"video": {"data": clip, "transcript": "so good \ud83d"}}] * 2
    wrappings = []

    @settings(max_examples=8)
    @given(st.data())
    def draw(data):
        for each in sound:
            for path in places(each):
                drawn.append(changed(each, path, data.draw(TEXTS | VALUES)))

    @settings(max_examples=200)
    @given(st.tuples(st.none() | st.binary(), HEADERS, TIMESTAMPS))
    def wrap(wrapping):
        wrappings.append(wrapping)

    draw()
    wrap()
    return [(json.dumps(r).encode(), *wrappings[at % len(wrappings)]) for at, r in enumerate(drawn)]


def test_every_odd_record_gets_its_output_and_the_worker_lives(deployment, tmp_path):
    record(tmp_path / "clip.wav", silence(1))
    records = odd_records(base64.b64encode((tmp_path / "clip.wav").read_bytes()).decode())
    worker, names = deployment.start_worker(terms="acme|@acme"), deployment.settings

    async def send():
        async with new_producer(names) as producer:
            for value, key, headers, timestamp in records:
                await producer.send(names.posts_topic, value, key, None, timestamp, headers)

    asyncio.run(send())
    # What the parser alone makes of a record says how many outputs it is owed.
    owed = sum(len(parse_events(value, FeedOptions())) for value, *_ in records)
    topics = (names.sentiment_topic, names.errors_topic, names.deletes_topic)
    outputs = deployment.read(lambda found: len(found) >= owed, topics)
    assert len(outputs) == owed > 0.8 * len(records)
    assert {"internal_error", "model_failed"}.isdisjoint(
        o["error"]["code"] for o in outputs if "error" in o
    )
    assert [o["label"] for o in outputs if o.get("transcript") == "so good \ud83d"] == [
        "positive"
    ] * 2
    assert "label" in deployment.round_trip(distinct_posts(1))[0]
    assert metric(worker, "moodstream_model_restarts_total") == 0


def test_a_bug_at_any_stage_is_that_records_error(deployment, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(BUGS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    deployment.start_worker()
    stages = ("parsing", "scoring", "writing")
    posts = [{"text": "a", "meta": f"bug in {stage}"} for stage in stages] + distinct_posts(3)
    deployment.send(posts, partition=0)
    outputs = deployment.read(lambda found: len(found) == len(posts))
    errors = {o["source"]["offset"]: o["error"]["code"] for o in outputs if "error" in o}
    assert errors == dict.fromkeys(range(3), "internal_error")


def test_a_post_that_hangs_the_model_for_longer_than_the_stall_limit_ends_no_worker(
    deployment, faulty_decoder
):
    worker = deployment.start_worker(model_timeout_seconds=4, stall_seconds=15)
    (output,) = deployment.round_trip([{"id": "hang", "images": [inline(b"hang")]}])
    assert (output["error"]["code"], worker.process.poll()) == ("model_failed", None)
