import asyncio
from datetime import timedelta

import pytest

from moodstream.feeds.terms import Terms
from moodstream.records.scored import removal
from moodstream.records.trends import Alert, Example, moment
from moodstream.store import retention
from moodstream.store.alerts import keep_published, kept_alerts
from moodstream.store.database import Store, get_state, now_ms
from moodstream.store.erasing import scrub
from moodstream.store.filters import Filter
from moodstream.store.forgetting import forget_posts
from moodstream.store.retention import Retention, drop_old
from moodstream.store.terms import id_of_name, track
from moodstream.store.themes import with_reasons
from moodstream.stream.settings import ScoringSettings
from moodstream.stream.storing.judging import fill_terms
from tests.stored import DAY, MARCH, ids_of, put, rows_of, scored

SECRET = "Acme is awful, Dorothy stole my passport"
POSTS = [
    scored("a", SECRET, author="victim", url="https://example.com/dorothy"),
    scored("native", SECRET, repost_of="a"),
    scored("plain", f"RT @victim: {SECRET}"),
    scored("other", "Acme is slow"),
]


def test_a_delete_takes_the_words_of_a_post_and_its_reposts_and_leaves_their_counts(store):
    put(store, *POSTS[:2])
    put(store, removal("a"))
    put(store, *POSTS, scored("a", f"{SECRET}!", published=MARCH + 1))
    assert "orothy" not in str(rows := rows_of(store, counted=True))
    assert sorted(row["deleted"] for row in rows) == [False, True, True, True]
    assert ids_of(store, words="dorothy") == []


def test_what_is_forgotten_is_gone_and_stays_so(store):
    put(store, *POSTS)
    assert forget_posts(store, ["later"], ["@Victim"])[1] == 1
    put(store, *POSTS, scored("later"))
    assert {row["id"]: row["text"] for row in rows_of(store)} == {
        "native": None,
        "plain": None,
        "other": "Acme is slow",
    }
    assert scrub(store)


@pytest.mark.parametrize("alert_is_late", [False, True])
def test_an_alert_loses_the_phrases_of_deleted_posts_and_so_do_the_files(tmp_path, alert_is_late):
    def publish():
        with store.writing() as connection:
            keep_published(connection, id_of_name("acme"), alert, now_ms())

    figures = dict.fromkeys(("posts", "mean_score", "usual_score", "usual_posts"), 0)
    alert = Alert(
        term="acme",
        start=(start := moment(MARCH)),
        end=start + timedelta(minutes=1),
        direction="negative",
        phrases=["dorothy stole"],
        examples=[Example("a", SECRET, -1, 3)],
        **figures,
    )
    with Store(str(tmp_path / "posts.db")) as store:
        for post in (*POSTS, *(scored(n, f"Acme lost parcel number {n}") for n in range(30))):
            put(store, post)
        steps = [publish, lambda: put(store, removal("a"))]
        for step in reversed(steps) if alert_is_late else steps:
            step()
        with store.reading() as connection:
            (kept,) = kept_alerts(connection, Filter())
        assert with_reasons(store, None, kept).phrases == ["lost parcel number"]
        assert scrub(store)
        assert [file.name for file in tmp_path.iterdir() if b"orothy" in file.read_bytes()] == []
        assert len(ids_of(store, words="parcel")) == 30


def test_posts_are_dropped_by_when_they_were_stored_and_the_unnamed_first(store, monkeypatch):
    def dropped(days, most_bytes=2**30):
        monkeypatch.setattr(retention, "now_ms", lambda: now_ms() + days * DAY)
        return drop_old(store, Retention(400, 30, most_bytes))

    put(
        store,
        *(scored(n, ("Hi", "Acme")[n % 2], time=1000, terms=["acme"] * (n % 2)) for n in range(8)),
    )
    assert dropped(31) == {}
    with store.writing() as connection:
        track(connection, Terms("acme"), watched=True)
        size = get_state(connection, "bytes")
    assert (sum(dropped(0, size - 1).values()), ids_of(store)) == (1, [*"1234567"])
    asyncio.run(fill_terms(store, ScoringSettings(post_model="/no/model")))
    assert dropped(29) == {}
    assert dropped(31) == {"naming no term after 30 days": 3}
    assert dropped(401) == {"stored over 400 days ago": 4}
    assert (rows_of(store), ids_of(store, words="acme")) == ([], [])
