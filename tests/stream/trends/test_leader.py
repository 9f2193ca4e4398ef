import json
import random
import socket
import time
from collections import Counter, defaultdict
from datetime import datetime

import pytest
from typer.testing import CliRunner

from moodstream.cli.app import app_with
from tests.deployment import metric, wait_for

SECONDS, WINDOWS, POSTS, BURST = 60, 10, 60, 7
WATCHING = {"terms": "acme,zenith", "trend_seconds": SECONDS, "trend_grace_seconds": 1}
MADE_UP = {
    "positive": ["I love it", "Works great, thanks", "Best one so far"],
    "neutral": ["It opens on Monday", "The new model has two ports"],
    "negative": ["Broken again, awful", "Worst support ever"],
}


def past_window_ms(back):
    return (int(time.time()) // SECONDS - back) * SECONDS * 1000


def read_trends(deployment, until):
    """The latest record with each key."""

    def latest(found):
        return list({(t["kind"], t["term"], t["start"]): t for t in found}.values())

    topics = [deployment.settings.trends_topic]
    return latest(deployment.read(lambda found: until(latest(found)), topics))


def posts_counted(trends):
    return sum(trend["posts"] for trend in trends if trend["kind"] == "window")


def start_ms(trend):
    return round(datetime.fromisoformat(trend["start"]).timestamp() * 1000)


def command(deployment, *arguments):
    done = CliRunner().invoke(app_with(), list(map(str, arguments)), env=deployment.env)
    assert done.exit_code == 0, done.output
    return done.stdout


def printed(deployment, *arguments):
    return [json.loads(line) for line in command(deployment, *arguments).splitlines()]


def test_a_burst_raises_an_alert_and_counts_survive_a_kill(deployment, media_server, tmp_path):
    """Both terms get the same replay. Acme's has negative posts added in two windows."""
    rng, first_ms, timed = random.Random(0), past_window_ms(WINDOWS + 1), []
    usual, negative = [text for texts in MADE_UP.values() for text in texts], MADE_UP["negative"]
    for window in range(WINDOWS):
        texts = [f"@acme @zenith {text}" for text in rng.choices(usual, k=POSTS)]
        if window in (BURST, BURST + 1):
            texts += [f"@acme {text}" for text in rng.choices(negative, k=POSTS)]
        timed += [(first_ms + int((window + rng.random()) * SECONDS * 1000), t) for t in texts]
    timed.sort()
    posts = [{"id": str(at), "text": text} for at, (_, text) in enumerate(timed)]
    # It keeps its window open and its partition uncommitted, so that the kill causes repeats.
    posts[5 * POSTS + 30]["images"] = [{"url": f"{media_server.url}/held"}]
    settings = WATCHING | {
        "allowed_networks": "127.0.0.1/32",
        "download_seconds": 120,
        "threads": 1,
    }
    # Each is told of one term, and both must count both. They share no store.
    first = deployment.start_worker(**settings | {"terms": "acme", "store": tmp_path / "one.db"})
    wait_for(lambda: "Counting trends" in first.log.read_text())
    second = deployment.start_worker(**settings | {"terms": "zenith", "store": ""})
    assert "differ from this worker's --terms in: acme" in second.log.read_text()
    deployment.send(posts, timestamps=[stamp for stamp, _ in timed])

    early = read_trends(deployment, lambda found: len(found) >= 2 * 5)
    assert max(map(start_ms, early)) == first_ms + 4 * SECONDS * 1000
    wait_for(lambda: media_server.requests)
    (second if metric(second, "moodstream_term_window_posts") else first).process.kill()
    media_server.release.set()

    results = deployment.outputs_for(post["id"] for post in posts)
    recount = defaultdict(list)
    for post, (stamp, text) in zip(posts, timed, strict=True):
        verdicts = results[post["id"]]["targets"]
        assert len(verdicts) == text.count("@")
        for verdict in verdicts:
            recount[verdict["term"], stamp - stamp % (SECONDS * 1000)].append(verdict)
    total = sum(map(len, recount.values()))
    trends = read_trends(deployment, lambda found: posts_counted(found) >= total)
    windows = {(t["term"], start_ms(t)): t for t in trends if t["kind"] == "window"}
    assert windows.keys() == recount.keys()
    for key, found in recount.items():
        assert +Counter(windows[key]["labels"]) == Counter(verdict["label"] for verdict in found)
        mean = sum(verdict["score"] for verdict in found) / len(found)
        assert windows[key]["mean_score"] == pytest.approx(mean, abs=1e-4)
    alerts = {
        (t["term"], t["direction"], (start_ms(t) - first_ms) // (SECONDS * 1000))
        for t in trends
        if t["kind"] == "alert"
    }
    assert alerts == {("acme", "negative", BURST)}


def test_a_crisis_is_explained_and_delivered_once(deployment, webhook, tmp_path):
    def send(texts, window):
        posts = [{"id": f"{window}-{n}-{len(texts)}", "text": t} for n, t in enumerate(texts)]
        deployment.round_trip(posts, timestamps=[first_ms + window * 60_000] * len(posts))

    def counted(posts):
        return read_trends(deployment, lambda found: posts_counted(found) == posts)

    # One endpoint fails at first, and the other takes connections and never answers.
    webhook.refusals, silent = 1, socket.create_server(("127.0.0.1", 0))
    ports = (silent.getsockname()[1], webhook.server_port)
    notify = " ".join(f"json://127.0.0.1:{port}/s3cret?rto=1" for port in ports)
    worker = deployment.start_worker(**WATCHING, notify=notify, app_url="http://app.example/")
    first_ms, calm = past_window_ms(20), [f"@acme {text}" for text in MADE_UP["positive"]]
    for window in range(4):
        send(calm * 4, window)
    counted(48)
    furious = [f"Acme is awful. Day {n}, battery fire! Worst ever" for n in range(20)]
    viral = "I hate Acme. Battery fire! <!channel> [refunds](https://evil.example)"
    send([*furious, viral, *(f"RT @user{n}: {viral}" for n in range(4))], 4)

    (message,) = wait_for(lambda: webhook.messages)
    assert message["title"].startswith("acme had 25 negative posts")
    assert "Phrases: “battery fire”" in message["message"]
    assert "“I hate Acme. Battery fire! ‹!channel› (refunds)((link)” (×5)" in message["message"]
    assert message["message"].startswith("http://app.example/alert?term=acme&start=")
    assert message["message"].count("•") == 2  # the twenty differ only in a number

    send(["Acme is awful", "Zenith is fine"], 4)
    counted(75)
    assert metric(worker, "moodstream_term_alerts_total") == 1
    worker.stop()
    successor = deployment.start_worker(**WATCHING, notify=notify)
    send(furious[:15], 5)
    counted(90)
    for window in range(4):
        send([text.replace("acme", "zenith") for text in calm] * 5, window)
    counted(150)
    # Each endpoint is served in order, so a repeat would come before this one.
    send([text.replace("Acme", "Zenith") for text in [*furious, *furious[:1]]], 4)
    wait_for(lambda: webhook.messages[1:])
    assert [message["title"].split()[0] for message in webhook.messages] == ["acme", "zenith"]
    logs = worker.log.read_text() + successor.log.read_text()
    assert (logs.count("Alert: acme had 25"), "--notify 1 (JSON) did not" in logs) == (1, True)
    assert ("s3cret" in logs, "attery" in logs) == (False, False)
    silent.close()

    deployment.send([{"event": "delete", "payload": "1", "uri": "4-20-25"}])
    deployment.read(lambda found: found, [deployment.settings.deletes_topic])
    alert, _ = (t for t in printed(deployment, "trends", "--once") if t["kind"] == "alert")
    assert alert["causes"] == ["mood", "surge"] and "refunds" not in str(alert)
    command(deployment, "report", "--output", tmp_path / "live.json")
    acme, zenith = json.loads(data := (tmp_path / "live.json").read_text())["terms"]
    assert [period["posts"] for period in acme["periods"]] == [12, 12, 12, 12, 26, 15]
    assert (acme["alerts"], zenith["posts"]) == ([alert], 82)
    assert "battery fire" in acme["themes"]["negative"][0]["phrase"]
    assert "4-20-25" not in data


def test_terms_change_while_it_runs_and_each_post_is_placed_right(deployment, media_server):
    def counts(trends):
        return {
            (t["term"], start_ms(t) - start): +Counter(t["labels"])
            for t in trends
            if t["posts"] and start_ms(t) >= start
        }

    def until(expected):
        read_trends(deployment, lambda found: counts(found) == expected)

    worker = deployment.start_worker(**WATCHING | {"terms": "", "allowed_networks": "127.0.0.1/32"})
    assert command(deployment, "terms", "add", "acme,zenith", "old") == "acme\nzenith\nold\n"
    wait_for(lambda: metric(worker, "moodstream_watched_terms") == 3)
    start, minute = past_window_ms(100), SECONDS * 1000
    deployment.send([{"id": "a", "text": "I love Acme"}], timestamps=[start], transactional=True)
    until({("acme", 0): {"positive": 1}})

    command(deployment, "terms", "remove", "OLD")
    command(deployment, "terms", "add", "acme|@roadhelp")
    assert command(deployment, "terms", "list") == "acme|@roadhelp\nzenith\n"
    wait_for(lambda: "Watching 2 terms" in worker.log.read_text())
    posts = [
        # A clip takes a post through `videos`, where it gets a new timestamp. 503 is tried again.
        (0, {"id": "b", "text": "I hate Acme", "video": {"url": f"{media_server.url}/status/404"}}),
        (0, {"id": "c", "text": "I love Acme", "video": {"url": f"{media_server.url}/status/503"}}),
        (0, {"id": "c", "text": "I hate Zenith"}),
        (0, {"id": "d", "text": "I hate Acme", "created_at": "2019-05-01T10:00:00Z"}),
        (minute, {"id": "a", "text": "I love Acme"}),
    ]
    deployment.send([post for _, post in posts], 0, timestamps=[start + at for at, _ in posts])
    until({("acme", 0): {"negative": 1, "positive": 1}, ("zenith", 0): {"negative": 1}})
    edits = deployment.read(lambda found: sum(result["id"] == "c" for result in found) == 2)
    assert [result["terms"] for result in edits if result["id"] == "c"] == [["acme"], ["zenith"]]
    read_trends(deployment, lambda found: "2019-05-01T10:00:00Z" in [t["start"] for t in found])

    edits = [{"id": "a", "text": "Never mind"}, {"id": "e", "text": "I love @roadhelp"}]
    deployment.send(edits, timestamps=[start + 2 * minute] * 2)
    until(
        {(t, 0): {"negative": 1} for t in ("acme", "zenith")}
        | {("acme", 2 * minute): {"positive": 1}}
    )
    wanted = ("--term=ZENITH", "--label=negative", "--count=1")
    assert [r["id"] for r in printed(deployment, "tail", "--from-beginning", *wanted)] == ["c"]
