import json
import os
import random
import time
from collections import Counter, defaultdict
from datetime import datetime

import pytest

from tests.commands import moodstream, records
from tests.deployment import metric, wait_for
from tests.pictures import inline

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


@pytest.fixture(params=["made up", "real"])
def labelled(request):
    if request.param == "made up":
        return [(text, label) for label, texts in MADE_UP.items() for text in texts]
    lines = (request.getfixturevalue("public_data") / "tweets/dev.jsonl").read_bytes().splitlines()
    return [(post["text"], post["label"]) for post in map(json.loads, lines)]


def test_a_burst_raises_an_alert_and_counts_survive_a_kill(deployment, labelled, media_server):
    """Both terms get the same replay. Acme's has negative posts added in two windows."""
    rng, first_ms, timed = random.Random(0), past_window_ms(WINDOWS + 1), []
    negative = [text for text, label in labelled if label == "negative"]
    for window in range(WINDOWS):
        texts = [f"@acme @zenith {text}" for text, _ in rng.choices(labelled, k=POSTS)]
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
    first = deployment.start_worker(**settings)
    wait_for(lambda: "Counting trends" in first.log.read_text())
    second = deployment.start_worker(**settings)
    deployment.send(posts, timestamps=[stamp for stamp, _ in timed])

    early = read_trends(deployment, lambda found: len(found) >= 2 * 5)
    assert max(map(start_ms, early)) == first_ms + 4 * SECONDS * 1000
    wait_for(lambda: media_server.requests)
    (second if metric(second, "moodstream_term_window_posts") else first).process.kill()
    media_server.release.set()

    results = deployment.outputs_for(post["id"] for post in posts)
    recount = defaultdict(list)
    for post, (stamp, text) in zip(posts, timed, strict=True):
        for term in ("acme", "zenith"):
            if f"@{term}" in text:
                recount[term, stamp - stamp % (SECONDS * 1000)].append(results[post["id"]])
    total = sum(map(len, recount.values()))
    trends = read_trends(deployment, lambda found: posts_counted(found) >= total)
    windows = {(t["term"], start_ms(t)): t for t in trends if t["kind"] == "window"}
    assert windows.keys() == recount.keys()
    for key, found in recount.items():
        assert windows[key]["labels"] == Counter(result["label"] for result in found)
        mean = sum(result["score"] for result in found) / len(found)
        assert windows[key]["mean_score"] == pytest.approx(mean, abs=1e-4)
    alerts = {
        (t["term"], t["direction"], (start_ms(t) - first_ms) // (SECONDS * 1000))
        for t in trends
        if t["kind"] == "alert"
    }
    assert alerts
    assert alerts <= {("acme", "negative", BURST), ("acme", "negative", BURST + 1)}


def test_late_posts_repeats_videos_and_transactions_are_placed_right(deployment):
    deployment.start_worker(**WATCHING)
    start = past_window_ms(100)
    deployment.send([{"id": "a", "text": "I love Acme"}], timestamps=[start], transactional=True)
    read_trends(deployment, lambda found: posts_counted(found) == 1)
    # Its broken clip takes it through `videos`, where its record gets a new timestamp.
    late = {"id": "b", "text": "I hate Acme", "video": inline(b"junk")}
    repeat, other = {"id": "a", "text": "I love Acme"}, {"id": "c", "text": "Zenith"}
    next_window = start + SECONDS * 1000
    deployment.send([late, repeat, other], timestamps=[start + 1, next_window, next_window])
    trends = read_trends(deployment, lambda found: posts_counted(found) >= 3)
    assert {(t["term"], start_ms(t), t["posts"]) for t in trends} == {
        ("acme", start, 2),
        ("zenith", next_window, 1),
    }
    printed = records(moodstream("trends", "--once", env=os.environ | deployment.env))
    assert [trend["posts"] for trend in printed if trend["term"] == "acme"] == [1, 2]
