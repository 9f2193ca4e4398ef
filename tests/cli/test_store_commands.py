"""`import`, `search`, `correct`, `forget`, `rescore` and `categories`, with no services."""

import csv
import json

import pytest
from pyarrow import parquet
from python_calamine import CalamineWorkbook
from typer.testing import CliRunner

from moodstream.cli.app import app_with
from moodstream.train.post.datasets import read_labelled
from tests.native import jetstream, status, tweet_v1
from tests.report.test_report import result, week

pytestmark = pytest.mark.slow
NO_MODEL = "--post-model=/no/model"
REVIEWS = """Review,Company,Username,Followers,Link,Date
"=Third late parcel this month, awful",Acme,ann,"1,200",https://example.com/r/7,13/03/2026
Me encanta este producto y el envío fue rápido,Acme,bo,3,,14/03/2026
"Acme is terrible, but I love Rival",Acme|Rival,ann,,,01/03/2026
"""


@pytest.fixture
def run(tmp_path):
    def run(*arguments, status=0):
        env = {"MOODSTREAM_STORE": str(tmp_path / "posts.db")}
        done = CliRunner().invoke(app_with(), [*map(str, arguments)], env=env)
        assert done.exit_code == status, (done.output, done.exception)
        return [
            json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")
        ] or done.output

    return run


def test_reviews_count_for_what_they_are_about_and_come_out_in_every_format(run, tmp_path):
    (file := tmp_path / "reviews.csv").write_text(REVIEWS)
    for _ in range(2):
        run("import", file, "--column=about=Company")
    first, *_ = rows = run("search", "--sort=reach")
    assert len(rows) == 4
    assert (
        first.items()
        >= {
            "term": "Acme",
            "time": "2026-03-13T00:00:00Z",
            "label": "negative",
            "lang": "en",
            "author": "ann",
            "url": "https://example.com/r/7",
            "reach": 1200,
            "corrected": False,
            "categories": [],
        }.items()
    )
    assert {(r["term"], r["label"]) for r in run("search", "terrible")} == {
        ("Acme", "negative"),
        ("Rival", "positive"),
    }
    assert [row["author"] for row in run("search", "--lang=es", "--term=acme")] == ["bo"]
    for suffix in ("csv", "xlsx", "parquet"):
        run("search", "parcel", "--output", tmp_path / f"out.{suffix}")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as table:
        assert [(row["text"][:7], row["reach"]) for row in csv.DictReader(table)] == [
            ("'=Third", "1200")
        ]
    header, cells = (
        CalamineWorkbook.from_path(tmp_path / "out.xlsx")
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert (header, cells[5]) == ([*first], first["text"])
    assert parquet.read_table(tmp_path / "out.parquet")["reach"].to_pylist() == [1200]
    assert "It has: Acme, Rival" in run("search", "--term=acne", status=2)
    assert run("forget", "--author=ann") == "Forgot 2 posts\n"
    assert b"parcel" not in (tmp_path / "posts.db").read_bytes()


def test_a_correction_outlasts_a_rescore_and_becomes_a_labelled_file(run, write_posts, tmp_path):
    posts = [
        result(1, "I love @acme_help", -0.9, acme=-0.9),
        result(2, "I love Acme", -0.9, acme=-0.9),
    ]
    run("import", write_posts(posts), "--terms=acme", NO_MODEL)
    run("correct", 1, "--term=acme", "--label=neutral")
    assert "has no post '3'" in run("correct", 3, "--irrelevant", status=2)
    assert run("rescore") == "Rescored 2 posts; 2 changed a label\n"
    assert {(r["id"], r["label"], r["corrected"]) for r in run("search")} == {
        ("1", "neutral", True),
        ("2", "positive", False),
    }
    run("search", "--corrected", "--output", labelled := tmp_path / "labelled.jsonl")
    assert [target["label"] for target in json.loads(labelled.read_bytes())["targets"]] == [
        "neutral"
    ]
    run("evaluate", labelled)


def test_a_category_applies_to_past_and_later_posts(run, write_posts):
    run("import", write_posts(week()), NO_MODEL)
    assert "30 of the stored posts" in run(
        "categories", "add", "Baggage", "lost luggage", "damaged bag"
    )
    spanish = result("es", "Acme ha perdido mi maleta", -1, acme=-1)
    run("import", write_posts([spanish]), NO_MODEL)
    assert len(run("search", "--category=baggage")) == 31
    assert run("categories", "list") == "Baggage: lost luggage | damaged bag\n"
    run("categories", "remove", "BAGGAGE")
    assert "no category" in run("search", "--category=baggage", status=2)
    trends = run("trends", "--once")
    assert sum(t["posts"] for t in trends if t["kind"] == "window") == 275
    assert [t["term"] for t in trends if t["kind"] == "alert"] == ["acme"]


def test_a_feeds_deletes_hold_through_score_and_its_records_name_their_origin(
    run, write_posts, tmp_path
):
    user = {"screen_name": "ann", "followers_count": 9}
    feed = [
        jetstream("Dorothy stole it"),
        jetstream(operation="delete"),
        tweet_v1("Good", user=user),
        status("Bad"),
    ]
    for name in ("scored.jsonl", "scored.csv"):
        run("score", write_posts(feed), "--about=Acme", "--output", tmp_path / name)
        assert "Dorothy" not in (tmp_path / name).read_text()
        run("import", tmp_path / name, NO_MODEL)
        rows = {row["source"]: row for row in run("search", "--term=acme")}
        assert (rows["x"]["author"], rows["x"]["reach"], rows["x"]["url"]) == (
            "ann",
            9,
            "https://x.com/i/status/1",
        )
        assert len(rows) == 3


def test_with_no_excerpts_the_store_has_no_words(run, write_posts, tmp_path):
    run("import", write_posts(week()), "--excerpt-chars=0", NO_MODEL)
    assert len(run("search")) == 275
    assert b"luggage" not in (tmp_path / "posts.db").read_bytes()


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx", "parquet"])
def test_a_correction_is_tuned_on_beside_a_post_that_was_left_alone(
    run, write_posts, tmp_path, suffix
):
    scores = {"Acme is sick": -0.6, "ACME broke": -0.65, "Acme stinks": -0.95, "Acme is ok": 0.6}
    posts = [result(at, text, s, acme=s) for at, (text, s) in enumerate(scores.items())]
    run("import", write_posts(posts), "--terms=acme", NO_MODEL)
    run("correct", 0, "--label=positive")
    run("search", "--corrected", "--output", file := tmp_path / f"labelled.{suffix}")
    assert [(e.text, e.label, e.targets) for e in read_labelled(file, [])] == [
        ("Acme is sick", None, (("Acme", "positive"),)),
        ("ACME broke", None, (("ACME", "negative"),)),
    ]
