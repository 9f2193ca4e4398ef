import asyncio
import json
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest

import moodstream
from moodstream.feeds.posts import Deleted, to_json
from moodstream.records.results import Moment
from moodstream.stream.schemas import schema_of
from tests.native import blob, every_form, jetstream, reddit, status
from tests.pictures import SAMPLES, SUNSHINE, inline
from tests.stream.trends.test_closing import burst

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parents[1] / "docs" / "schemas"


@pytest.fixture(scope="module")
def analyzer():
    with moodstream.load(terms="acme", allowed_networks="127.0.0.1/32") as loaded:
        yield loaded


def test_strings_dicts_and_posts_come_back_in_order(analyzer):
    picture = moodstream.Post(images=[moodstream.Medium(path=str(SAMPLES / "sunshine.png"))])
    love, hate, sun, empty, odd = analyzer.score(
        [
            "I love Acme",
            {"id": 9, "text": "I hate it", "meta": [1]},
            picture,
            "",
            {"text": object()},
        ]
    )
    assert (love.id, love.label, love.terms) == ("1", "positive", ["acme"])
    assert (hate.id, hate.label, hate.meta, hate.terms) == ("9", "negative", [1], [])
    assert sun.modalities == ["image"]
    assert isinstance(empty, moodstream.Failure)
    assert (empty.id, empty.error.code, odd.error.code) == ("4", "empty_post", "invalid_field")


def test_a_text_scores_the_same_in_every_native_form(analyzer):
    text = 'Tom & Jerry <3 aren\'t\nthat "good" @shop #SoBored 🙄 https://a.example/?b&c'
    results = analyzer.score([text, jetstream(collection="app.bsky.feed.like"), *every_form(text)])
    assert [result.score for result in results] == [results[0].score] * (1 + len(every_form(text)))


def test_native_media_are_fetched(media_server):
    link = f"{media_server.url}/picture"
    options = {"bluesky_image_url": link + "/{did}/{cid}", "allowed_networks": "127.0.0.1/32"}
    posts = [
        {"images": [inline(SUNSHINE)]},
        jetstream(embed={"images": [{"image": blob("a")}]}),
        status(media_attachments=[{"type": "image", "url": link}]),
    ]
    before = psutil.Process().children()
    with moodstream.load(**options) as own:
        assert len({result.score for result in own.score(posts)}) == 1
    assert psutil.Process().children() == before
    with pytest.raises(ValueError, match="closed"):
        own.score(["a"])


def test_it_works_from_threads_and_inside_an_event_loop(analyzer):
    async def in_a_notebook(text):
        return analyzer.score([text])[0].label

    with ThreadPoolExecutor(4) as threads:
        labels = threads.map(lambda text: asyncio.run(in_a_notebook(text)), ["Great!", "Awful"] * 4)
    assert list(labels) == ["positive", "negative"] * 4


def test_mistakes_are_named(analyzer, tmp_path):
    with pytest.raises(TypeError, match="list"):
        analyzer.score("a string")
    with pytest.raises(ValueError, match="devise"):
        moodstream.load(devise="cpu")
    with pytest.raises(moodstream.StartupError, match=r"model\.json"):
        moodstream.load(post_model=tmp_path)


def test_real_records_fit_their_schemas(analyzer):
    posts = [json.loads(line) for line in (SAMPLES / "posts.jsonl").read_bytes().splitlines()]
    result, error = analyzer.score(["a", {}])
    fields = {name: getattr(result, name) for name in result.__struct_fields__}
    segments = [Moment(0, 1, "neutral", 0, "")]
    records = {
        "post": [*posts, {"id": 1.5, "text": "a", "video": None, "other": 1}],
        "result": [
            result,
            moodstream.VideoResult(**fields, intensity=0, transcript="", segments=segments),
        ],
        "error": [error],
        "delete": [Deleted(id="a")],
        "trend": burst("acme"),
    }
    for kind, found in records.items():
        assert json.loads((DOCS / f"{kind}.json").read_bytes()) == schema_of(kind), "make schemas"
        for record in found:
            jsonschema.validate(json.loads(to_json(record)), schema_of(kind))


@pytest.mark.parametrize(
    "post", [{}, {"text": None}, {"text": 5}, {"images": [{"url": "a", "path": "b"}]}]
)
def test_the_schema_refuses_what_the_parser_refuses(analyzer, post):
    assert isinstance(analyzer.score([post])[0], moodstream.Failure)
    assert not jsonschema.Draft202012Validator(schema_of("post")).is_valid(post)


def test_a_frame_comes_back_with_its_rows_and_the_results(analyzer):
    columns = {"Says": ["I love Acme", None, "I hate it"], "score": [1, 2, 3]}
    given = pd.DataFrame(columns, index=["x", "x", "a"])
    found = analyzer.score_frame(given, columns={"text": "Says"})
    pd.testing.assert_frame_equal(found[[*columns]], given)
    assert [*given] == [*columns]
    assert found["label"].fillna(found["error"].str[:10]).tolist() == [
        "positive",
        "empty_post",
        "negative",
    ]
    lazy = analyzer.score_frame(pl.LazyFrame(columns), columns={"text": "Says"})
    assert lazy.columns == [*found]
    assert lazy["moodstream_score"][2] == found["moodstream_score"]["a"] < 0
    removed = pl.DataFrame([reddit(body="[removed]"), reddit(body="I hate it")])
    assert analyzer.score_frame(removed)["label"].to_list() == [None, "negative"]
    assert analyzer.score_frame(removed.head(0))["score"].dtype == pl.Float64


def test_outputs_become_plain_dictionaries_and_no_two_share_an_id_by_chance(analyzer):
    result, error = analyzer.score([{"id": 2, "text": "I love Acme", "meta": {"a": 0.5}}, {}])
    found = json.loads(json.dumps(result.to_dict()))
    assert (found["id"], found["meta"], found["targets"][0]["term"]) == ("2", {"a": 0.5}, "acme")
    assert (error.to_dict()["id"], error.to_dict()["error"]["code"]) == ("row:2", "empty_post")


def test_a_frame_its_records_and_its_column_give_a_result_for_each_row(analyzer):
    frame = pd.DataFrame({"id": [1, 2], "text": ["I love it", None], "created_at": pd.Timestamp(0)})
    as_numpy = [{"id": np.int64(1), "text": "I love it", "meta": np.ones(1)}, {"text": np.nan}]
    for posts in (frame, frame.to_dict("records"), frame["text"], as_numpy):
        love, gap = analyzer.score(posts)
        assert (love.id, love.label, gap.error.code) == ("1", "positive", "empty_post")


def test_closing_ends_a_call_in_another_thread():
    loaded = moodstream.load()
    with ThreadPoolExecutor(1) as threads:
        started = threading.Event()

        def posts():
            yield from (f"Order {n} came late again" for n in range(20_000))
            started.set()

        call = threads.submit(loaded.score, posts())
        started.wait()
        loaded.close()
        with pytest.raises(ValueError, match="closed"):
            call.result()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_is_told_to_load_its_own(analyzer):
    def child():
        with pytest.raises(RuntimeError, match="before a fork"):
            analyzer.score(["Lovely"])
        analyzer.close()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0
    assert analyzer.score(["Lovely"])[0].label == "positive"
