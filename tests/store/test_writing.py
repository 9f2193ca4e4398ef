import sqlite3
import stat
from contextlib import closing

import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given, settings
from hypothesis import strategies as st

from moodstream.errors import StoreDamaged, StoreError
from moodstream.feeds.tags import TAG_COLUMNS
from moodstream.feeds.terms import Terms
from moodstream.records.scored import removal
from moodstream.store import counts, schema
from moodstream.store.corrections import correct
from moodstream.store.database import Store, get_state
from moodstream.store.filters import Filter
from moodstream.store.terms import id_of_name, track
from moodstream.stream.local.processes import free_port
from tests.stored import DAY, MARCH, MINUTE, ids_of, put, rows_of, scored

ACME = id_of_name("acme")
WORDS = ["Acme lost my bag at the airport again", "Acme lost my bag at the airport again 2", "ok"]


def tally(store, term=ACME):
    with store.reading() as connection:
        return counts.tallies(connection, Filter())[term]


def emptied(store):
    with store.writing() as connection:
        for table in (*schema.metadata.tables, "words"):
            connection.exec_driver_sql(f"DELETE FROM {table}")
    return store


@st.composite
def arrivals(draw):
    """Posts with their edits, reposts, deletes and forgetting."""
    records = [
        scored(
            post_id := draw(st.sampled_from("abcdr")),
            draw(st.sampled_from(WORDS)),
            draw(st.sampled_from([-1, 0, 0.5])),
            MARCH + draw(st.integers(0, 3)) * 3 * DAY,
            draw(st.sampled_from([(), ("acme",), ("acme", "rival")])),
            published=MARCH + order // 2,
            order=order,
            author=draw(st.sampled_from([None, "one"])),
            repost_of="a" if post_id == "r" else None,
        )
        for order in range(draw(st.integers(1, 10)))
    ]
    removals = st.builds(removal, st.sampled_from("abr"), forget=st.booleans())
    return records + draw(st.lists(removals, max_size=2))


@settings(max_examples=40)
@given(arrivals(), st.randoms())
def test_any_order_and_repetition_of_arrivals_gives_the_same_rows(store, records, rng):
    def contents():
        with store.reading() as connection:
            size = connection.scalar(sql.select(sql.func.sum(schema.posts.c.bytes))) or 0
            assert get_state(connection, "bytes", 0) == size
        return sorted(rows_of(store), key=str), ids_of(store, words="bag")

    put(emptied(store), *records)
    expected, left = contents(), records + rng.choices(records, k=5)
    rng.shuffle(left)
    emptied(store)
    while left:
        put(store, *left[: (size := rng.randint(1, 3))])
        left = left[size:]
    assert contents() == expected


def test_a_post_counts_once_at_its_first_time_as_its_latest_edit_reads(store):
    put(store, scored(1, "Acme is fine", 0.8, MARCH + 35 * MINUTE))
    put(store, scored(1, "Acme is awful", -0.9), scored(2, terms=(), text="Hello"))
    (row,) = rows_of(store, terms=[ACME])
    assert (row["text"], row["label"], f"{row['time']:%H:%M}") == (
        "Acme is fine",
        "positive",
        "00:00",
    )
    assert tally(store).labels == {"negative": 0, "neutral": 0, "positive": 1}
    assert [row["term"] for row in rows_of(store, words="hello")] == [None]


def test_promotions_own_accounts_and_an_authors_repeats_are_left_out(store):
    advert = "Acme locked you out? Mister fixit got my wallet back, ask him, ref {}"
    put(
        store,
        *(scored(n, advert.format(n), time=MARCH + n, author="bot") for n in range(5)),
        *(scored(f"p{n}", advert.format(n), author=f"person {n}") for n in range(3)),
        scored("win", tags={"promotion": 0.9}),
        scored("own", author="@AcmeHelp"),
    )
    with store.writing() as connection:
        track(connection, Terms("acme|@acmehelp"), watched=True)
        left_out = counts.left_out(connection, Filter())[ACME]
    assert left_out == {"repeat": 4, "promotion": 1, "own_account": 1}
    assert ids_of(store, counted=True) == ["0", "p0", "p1", "p2"]


def test_a_correction_outlasts_a_repeat_and_an_edit_and_can_be_undone(store):
    def change(post_id, label, **options):
        with store.writing() as connection:
            correct(connection, post_id, "ACME", label, **options)

    put(store, scored("a", terms=("acme", "rival")), scored("b"))
    change("a", "positive")
    change("b", None)
    put(
        store,
        scored("a", "Edited", -0.7, published=MARCH + 1, terms=("acme", "rival")),
        scored("b"),
    )
    assert (tally(store).posts, tally(store).mean_score) == (1, 1)
    assert tally(store, id_of_name("rival")).mean_score == -0.7
    assert (ids_of(store, terms=[ACME]), ids_of(store, corrected=True)) == (["a"], ["a", "b"])
    change("a", None, undo=True)
    assert tally(store).mean_score == -0.7


def test_the_migrations_give_the_tables_of_the_schema_and_a_view_of_the_rows(store):
    put(store, scored("a\0", "It's", author="x", reach=7, lang="en-GB", tags={"promotion": 0.01}))
    with store.reading() as connection:
        differences = compare_metadata(MigrationContext.configure(connection), schema.metadata)
        (shown,) = connection.exec_driver_sql("SELECT * FROM mentions").mappings()
    assert [d for d in differences if not ("words" in str(d) or "_version'" in str(d))] == []
    (row,) = rows_of(store)
    assert ([*shown], row["lang"], str(shown["time"])[:10]) == ([*row], "en", "2026-03-01")
    assert all(shown[name] == row[name] for name in row.keys() - {"time", "categories"})


def test_the_bits_of_stored_feelings_keep_their_places():
    stored = ["anger", "disgust", "fear", "joy", "sadness", "surprise", "sarcasm", "promotion"]
    assert [*TAG_COLUMNS][: len(stored)] == stored


def test_only_its_owner_can_read_the_files(tmp_path):
    with Store(str(tmp_path / "new" / "posts.db")) as store:
        put(store, scored(1))
        modes = [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")]
    assert sorted(modes) == [0o600, 0o600, 0o600, 0o700]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("CREATE TABLE posts (mine)", "table 'posts' of another program"),
        ("CREATE TABLE moodstream_version AS SELECT '99' AS version_num", "later moodstream"),
    ],
)
def test_a_database_that_is_not_ours_to_change_is_refused(tmp_path, statement, cause):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute(statement)
    with pytest.raises(StoreError, match=cause), Store(str(tmp_path / "other.db")) as store:
        rows_of(store)


def test_a_missing_or_damaged_store_and_a_server_that_is_down_name_their_cause(tmp_path):
    with pytest.raises(StoreError, match="there is no store at"):
        rows_of(Store(str(tmp_path / "none.db"), create=False))
    (tmp_path / "bad.db").write_text("text,id\n" * 999)
    with pytest.raises(StoreDamaged, match="not a database"):
        rows_of(Store(str(tmp_path / "bad.db")))
    with pytest.raises(StoreError, match="refused") as raised:
        rows_of(Store(f"postgresql://me:s3cret@127.0.0.1:{free_port()}/posts?password=s3cret"))
    assert "s3cret" not in str(raised.value)
