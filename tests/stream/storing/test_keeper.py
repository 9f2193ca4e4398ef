"""Stores beside real workers and real Kafka."""

import json
import sqlite3
from contextlib import closing, suppress

import psutil
from typer.testing import CliRunner

from moodstream.cli.app import app_with
from moodstream.errors import StoreError
from moodstream.records.scored import key_of
from moodstream.records.trends import moment
from moodstream.store.database import Store, now_ms
from tests.deployment import distinct_posts, metric, wait_for
from tests.stored import DAY, HOUR, MINUTE, rows_of


def run(deployment, *arguments):
    done = CliRunner().invoke(app_with(), [*map(str, arguments)], env=deployment.env)
    assert done.exit_code == 0, done.output
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def test_a_store_that_is_locked_damaged_or_without_its_process_stops_no_scoring(
    deployment, tmp_path
):
    def has(count):
        def stored():
            with suppress(StoreError), Store(str(file), create=False) as store:
                return len(rows_of(store)) == count

        wait_for(stored)

    file = tmp_path / "posts.db"
    worker = deployment.start_worker(store=file, result_text=True)
    assert deployment.round_trip(posts := distinct_posts(5))[0]["text"] == posts[0]["text"]
    has(5)
    with closing(sqlite3.connect(file, timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        deployment.round_trip(distinct_posts(5))
    has(10)
    (keeper,) = (
        p for p in psutil.Process(worker.process.pid).children() if "keeper" in str(p.cmdline())
    )
    keeper.kill()
    keeper.wait()
    for part in tmp_path.glob("posts.db*"):
        part.write_bytes(b"damage" * 2000)
    assert metric(worker, "moodstream_store_up") == 0
    deployment.round_trip(distinct_posts(5))
    has(15)
    wait_for(lambda: metric(worker, "moodstream_store_up"))
    assert "Moved the damaged store" in worker.log.read_text()


def test_kafka_gives_a_files_report_and_a_new_term_its_past(
    deployment, postgresql, write_posts, tmp_path
):
    texts = [
        "Acme lost my bag again, but Rival was wonderful",
        "I love Acme",
        "No refund, awful",
        "Hello",
    ]
    posts = [
        {
            "id": f"p{n}",
            "text": f"{texts[n % 4]} {n}",
            "created_at": f"2026-03-{1 + n % 9:02}T10:{n:02}:00Z",
        }
        | {
            "author": f"a{n}",
            "source": "forum",
            "reach": n,
            "about": ["Acme"] * (n % 4 == 2),
            "lang": "en",
        }
        for n in range(40)
    ]
    posts.append(posts[1] | {"text": "I hate Acme now"})
    store = postgresql.new_database()
    worker = deployment.start_worker(store=store, terms="acme")
    deployment.send(posts, partition=0)
    wait_for(lambda: run(deployment, "search", "hate", "--store", store))
    reports = []
    for source in (["--store", store], [write_posts(posts)]):
        run(deployment, "report", *source, "--terms=acme", "--output", tmp_path / "report.json")
        reports.append(json.loads((tmp_path / "report.json").read_bytes()) | {"source": ""})
    assert reports[0] == reports[1] and reports[0]["posts"] == 30

    run(deployment, "terms", "add", "ACME", "rival")
    wait_for(lambda: "Judged 10 stored posts" in worker.log.read_text())
    rows = run(deployment, "search", "bag", "--store", store)
    assert {(row["term"], row["label"]) for row in rows} == {
        ("acme", "negative"),
        ("rival", "positive"),
    }

    # What one store forgets, another that is built from the topic does not have.
    run(deployment, "forget", "p0", "--author=a4", "--store", store)
    assert len(run(deployment, "search", "bag", "--term=acme")) == 8
    (shown,) = run(deployment, "tail", "--from-beginning", "--count=1", "--label=positive")
    assert shown["text"]


def test_what_the_first_release_wrote_is_carried_over(deployment):
    def mention(post_id, text, **fields):
        old = {
            "id": post_id,
            "published_ms": start,
            "terms": ["acme"],
            "label": "negative",
            "score": -0.5,
        }
        return old | {"version": 1, "text": text, "feelings": ["anger"]} | fields

    start, names = (now_ms() - 3 * DAY) // MINUTE * MINUTE, deployment.settings
    deployment.create_topics(partitions=1)
    records = [
        mention("kept", "Acme is slow", own=[["acme", "positive", 0.7]]),
        mention("edited", "Acme is awful"),
        mention("deleted", "Acme stole it"),
        {"version": 1, "posts": [[key_of("edited"), start + 1, 0], [5, start, 0]]},
        {"version": 1, "width_ms": MINUTE, "position": 4, "episodes": {}},
    ]
    deployment.send(records, topic=names.mentions_topic)
    deployment.send([{"version": 1, "id": "deleted"}], topic=names.deletes_topic, key=b"deleted")
    times = {name: moment(start - at * HOUR).isoformat() for name, at in (("start", 2), ("end", 1))}
    old = {"version": 1, "term": "acme", "posts": 9, "mean_score": -0.5} | times
    alert = old | {"kind": "alert", "direction": "negative", "usual_score": 0, "usual_posts": 50}
    trends = [old | {"kind": "window", "labels": {"negative": 9}}, alert | {"phrases": ["on hold"]}]
    deployment.send(trends, topic=names.trends_topic)
    rows = {
        row["id"]: (row["term"], row["label"], row["text"]) for row in run(deployment, "search")
    }
    assert rows == {
        "kept": ("acme", "positive", "Acme is slow"),
        "edited": (None, "negative", None),
        "deleted": ("acme", "negative", None),
    }
    window, alert = run(deployment, "trends", "--once")
    assert (window["posts"], alert["phrases"]) == (9, ["on hold"])
