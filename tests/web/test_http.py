"""The API, and who may use it."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest

from moodstream.errors import QueryTooSlow
from moodstream.store.database import limit_reads
from tests.commands import moodstream
from tests.deployment import wait_for
from tests.pictures import SUNSHINE, inline
from tests.report.test_report import result

pytestmark = pytest.mark.slow


def client(url, **options):
    return httpx.Client(base_url=url, trust_env=False, timeout=300, **options)


def test_each_post_gets_a_result_or_an_error_in_the_shape_that_it_came_in(hostile, media_server):
    with client(hostile) as http:
        before = http.get("/stamp").text
        one = http.post(
            "/v1/score", json={"text": "I love it", "about": "Acme", "reach": "many"}
        ).json()
        assert (one["label"], one["targets"][0]["term"], "reach" in one) == (
            "positive",
            "Acme",
            False,
        )
        private = [
            {"images": [medium]}
            for medium in ({"path": __file__}, {"url": f"{media_server.url}/picture"})
        ]
        body = json.dumps(
            [{"text": "Awful \ud83d"}, {"text": 5}, *private, {"images": [inline(SUNSHINE)]}]
        )
        found = http.post("/v1/score", content=body).json()
        codes = [output.get("error", {}).get("code") for output in found]
        assert codes == [None, "invalid_field", "media_failed", "media_failed", None]
        assert (media_server.requests, http.post("/v1/score", json=[]).json()) == ([], [])
        refused = ["{", "[{", json.dumps([{}] * 1001), " " * (2**24 + 1)]
        assert [http.post("/v1/score", content=body).status_code for body in refused] == [
            400,
            400,
            413,
            413,
        ]
        assert http.get("/stamp").text.split("-")[0] == before.split("-")[0]


def test_rows_reports_alerts_and_corrections_go_by_the_same_filters(hostile):
    with client(hostile) as http:
        asked, rows, following = {"term": "acme", "q": "luggage", "limit": 7}, [], ""
        while following is not None:
            page = http.get("/v1/mentions", params=asked | {"next": following}).json()
            rows, following = rows + page["rows"], page["next"]
        assert (
            len({row["id"] for row in rows})
            == http.get("/v1/report", params=asked).json()["posts"]
            == 30
        )
        (alert,) = http.get("/v1/alerts", params={"term": "acme"}).json()["alerts"]
        assert "lost luggage" in alert["phrases"][0]
        which = {"id": rows[0]["id"], "term": "acme"}
        for change, posts in (({"irrelevant": True}, 29), ({"undo": True}, 30)):
            assert http.post("/v1/corrections", json=which | change).json()["corrected"] == (
                posts == 29
            )
            assert http.get("/v1/report", params=asked).json()["posts"] == posts
        problem = http.get("/v1/mentions", params={"since": "soon"})
        assert (problem.status_code, "not clear" in problem.json()["error"]["message"]) == (
            400,
            True,
        )


def test_no_other_site_can_read_or_post_through_the_browser(hostile):
    others = [
        {"Host": "evil.example"},
        {"Origin": "https://evil.example"},
        {"Sec-Fetch-Site": "same-site"},
    ]
    with client(hostile) as http:
        for headers in others:
            assert http.get("/v1/mentions", headers=headers).status_code == 403
            assert http.post("/v1/score", json={"text": "a"}, headers=headers).status_code == 403
        visit = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
        assert (
            "frame-ancestors 'none'"
            in http.get("/", headers=visit).headers["Content-Security-Policy"]
        )
        assert (
            http.post(
                "/terms", headers=visit, data={"action": "save", "definition": "a"}
            ).status_code
            == 403
        )


def test_a_token_guards_everything_and_overload_is_refused_at_once(serving, tmp_path):
    done = moodstream("serve", "--http=0.0.0.0:0")
    assert (done.returncode, "MOODSTREAM_TOKEN" in done.stderr) == (2, True)
    flags = ["--store", tmp_path / "posts.db", "--max-waiting-posts=60"]
    with serving(*flags, MOODSTREAM_TOKEN="s3cret") as url, client(url) as http:
        statuses = [
            http.get(path).status_code
            for path in ("/healthz", "/v1/mentions", "/metrics", "/posts")
        ]
        assert statuses == [200, 401, 401, 303]
        assert http.post("/login", data={"token": "wrong"}).status_code == 401
        assert (
            http.post("/login", data={"token": "s3cret", "back": "//evil.example"}).headers[
                "Location"
            ]
            == "/"
        )
        assert http.get("/posts").status_code == 200 and "s3cret" not in str(http.cookies)
        with (
            client(url, headers={"Authorization": "Bearer s3cret"}) as program,
            ThreadPoolExecutor(4) as pool,
        ):
            batches = (
                [{"text": f"Post {n} of {batch} " * 20} for n in range(50)] for batch in range(4)
            )
            answers = pool.map(lambda posts: program.post("/v1/score", json=posts), batches)
            assert {answer.status_code for answer in answers} == {200, 429}
            (kept,) = program.post("/v1/posts", json=[{"text": "I love it"}]).json()
            assert [row["id"] for row in program.get("/v1/mentions").json()["rows"]] == [kept["id"]]


def test_a_query_is_stopped_at_its_time_limit(store):
    endless = "WITH RECURSIVE n(a) AS (SELECT 1 UNION ALL SELECT a FROM n) SELECT count(*) FROM n"
    limit_reads(0.05)
    try:
        with pytest.raises(QueryTooSlow), store.reading() as connection:
            connection.exec_driver_sql(endless)
    finally:
        limit_reads(None)


def test_seeded_requests_from_the_openapi_document_meet_no_server_error(
    serving, write_posts, tmp_path
):
    posts = write_posts([result(1, "Acme is late", -1, "2026-03-01", acme=-1)])
    with serving(posts, "--store", tmp_path / "posts.db") as url:
        checks = "--checks=not_a_server_error,response_schema_conformance"
        flags = [
            checks,
            "--seed=1",
            "--max-examples=15",
            "--phases=fuzzing",
            "--request-timeout=300",
            "--suppress-health-check=all",
        ]
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{url}/openapi.json",
            *flags,
        ]
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            cwd=tmp_path,
            env=os.environ | {"no_proxy": "*"},
        )
    assert done.returncode == 0, done.stdout + done.stderr


def test_up_takes_a_post_through_kafka_to_the_app_and_stops_all_that_it_started(serving, tmp_path):
    flags = ["--kafka-port=0", "--redis-port=0", "--data-dir", tmp_path, "--terms=acme"]
    with serving(*flags, command="up") as url, client(url) as http:
        started = next(p for p in psutil.Process().children() if "up" in p.cmdline()).children(
            recursive=True
        )
        assert (
            http.post("/terms", data={"action": "save", "definition": "rival"}).status_code == 303
        )
        sent = http.post(
            "/v1/posts", json=[{"text": "I hate Acme and Rival"}, {"text": None}]
        ).json()
        assert sent[1]["error"]["code"] == "empty_post"
        wait_for(lambda: len(http.get("/v1/mentions").json()["rows"]) == 2)
        assert {row["id"] for row in http.get("/v1/mentions").json()["rows"]} == {sent[0]["id"]}
    assert len(started) >= 5 and psutil.wait_procs(started, timeout=30)[1] == []
