"""The first tables, the index of words, and the view for BI tools."""

import sqlalchemy as sql
from alembic import op

revision, down_revision = "1", None
KEY = sql.BigInteger().with_variant(sql.Integer(), "sqlite")
MENTIONS = """
CREATE VIEW mentions AS SELECT
    posts.id,
    CASE WHEN verdicts.term <> 0 THEN terms.name END AS term,
    CASE WHEN verdicts.time_ms > 0 THEN {time} END AS "time",
    verdicts.label, verdicts.score, posts.text, posts.lang, posts.source, posts.author, posts.url,
    posts.reach, posts.promotion,
    verdicts.model_label IS NOT NULL AS corrected,
    (
        SELECT {names} FROM categorised JOIN categories ON categories.id = categorised.category
        WHERE categorised.post = posts.number
    ) AS categories,
    posts.media_text,
    CASE
        WHEN verdicts.left_out & 2 > 0 THEN 'own_account'
        WHEN verdicts.left_out & 4 > 0 THEN 'repeat'
        WHEN verdicts.left_out & 8 > 0 THEN 'promotion'
    END AS left_out,
    posts.deleted, posts.model
FROM verdicts
JOIN posts ON posts.number = verdicts.post
JOIN terms ON terms.id = verdicts.term
WHERE verdicts.left_out & 1 = 0
"""


def upgrade() -> None:
    _create_tables()
    if op.get_bind().dialect.name == "sqlite":
        op.execute("CREATE VIRTUAL TABLE words USING fts5(tokens, tokenize=ascii, columnsize=0)")
        time = "strftime('%Y-%m-%dT%H:%M:%SZ', verdicts.time_ms / 1000, 'unixepoch')"
        names = "json_group_array(categories.name)"
    else:
        op.execute("CREATE TABLE words (rowid bigint PRIMARY KEY, tokens tsvector NOT NULL)")
        op.execute("CREATE INDEX words_by_word ON words USING gin (tokens)")
        time = "to_timestamp(verdicts.time_ms / 1000.0)"
        names = "coalesce(json_agg(categories.name), '[]')"
    op.execute(MENTIONS.format(time=time, names=names))


def _create_tables() -> None:
    op.create_table(
        "alerts",
        sql.Column("term", sql.BigInteger(), nullable=False),
        sql.Column("start_ms", sql.BigInteger(), nullable=False),
        sql.Column("published", sql.Boolean(), nullable=False),
        sql.Column("since_ms", sql.BigInteger(), nullable=False),
        sql.Column("end_ms", sql.BigInteger(), nullable=False),
        sql.Column("last_ms", sql.BigInteger(), nullable=False),
        sql.Column("written_ms", sql.BigInteger(), nullable=False),
        sql.Column("figures", sql.Text(), nullable=False),
        sql.Column("reasons", sql.Text()),
        sql.PrimaryKeyConstraint("term", "start_ms", "published"),
    )
    op.create_table(
        "categories",
        sql.Column("id", KEY, autoincrement=False, nullable=False),
        sql.Column("name", sql.Text(), nullable=False),
        sql.Column("phrases", sql.Text(), nullable=False),
        sql.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "categorised",
        sql.Column("post", sql.BigInteger(), nullable=False),
        sql.Column("category", sql.BigInteger(), nullable=False),
        sql.PrimaryKeyConstraint("post", "category"),
        sqlite_with_rowid=False,
    )
    op.create_index("categorised_by_category", "categorised", ["category"])
    op.create_table(
        "changes",
        sql.Column("id", KEY, nullable=False),
        sql.Column("term", sql.BigInteger(), nullable=False),
        sql.Column("time_ms", sql.BigInteger(), nullable=False),
        sql.Column("published_ms", sql.BigInteger(), nullable=False),
        sql.Column("stored_ms", sql.BigInteger(), nullable=False),
        sql.Column("is_news", sql.Boolean(), nullable=False),
        sql.PrimaryKeyConstraint("id"),
    )
    op.create_index("changes_by_news", "changes", ["is_news", "id"])
    op.create_table(
        "corrections",
        sql.Column("key", sql.BigInteger(), nullable=False),
        sql.Column("term", sql.BigInteger(), nullable=False),
        sql.Column("label", sql.Text()),
        sql.PrimaryKeyConstraint("key", "term"),
    )
    op.create_table(
        "hours",
        sql.Column("term", sql.BigInteger(), nullable=False),
        sql.Column("start_ms", sql.BigInteger(), nullable=False),
        sql.Column("posts", sql.Integer(), nullable=False),
        sql.Column("negative", sql.Integer(), nullable=False),
        sql.Column("positive", sql.Integer(), nullable=False),
        sql.Column("total", sql.Double(), nullable=False),
        sql.PrimaryKeyConstraint("term", "start_ms"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "posts",
        sql.Column("number", KEY, autoincrement=False, nullable=False),
        sql.Column("key", sql.BigInteger(), nullable=False),
        sql.Column("id", sql.Text(), nullable=False),
        sql.Column("published_ms", sql.BigInteger(), nullable=False),
        sql.Column("arrival", sql.BigInteger(), nullable=False),
        sql.Column("digest", sql.BigInteger(), nullable=False),
        sql.Column("time_ms", sql.BigInteger(), nullable=False),
        sql.Column("stored_ms", sql.BigInteger(), nullable=False),
        sql.Column("bytes", sql.Integer(), nullable=False),
        sql.Column("text", sql.Text()),
        sql.Column("media_text", sql.Text()),
        sql.Column("is_whole", sql.Boolean(), nullable=False),
        sql.Column("has_media", sql.Boolean(), nullable=False),
        sql.Column("deleted", sql.Boolean(), nullable=False),
        sql.Column("label", sql.Text(), nullable=False),
        sql.Column("score", sql.Double()),
        sql.Column("feelings", sql.Integer()),
        sql.Column("promotion", sql.Double()),
        sql.Column("model", sql.Text(), nullable=False),
        sql.Column("about", sql.Text()),
        sql.Column("terms_version", sql.Integer(), nullable=False),
        sql.Column("lang", sql.Text()),
        sql.Column("source", sql.Text()),
        sql.Column("author", sql.Text()),
        sql.Column("url", sql.Text()),
        sql.Column("reach", sql.BigInteger()),
        sql.Column("source_key", sql.BigInteger()),
        sql.Column("author_key", sql.BigInteger()),
        sql.Column("copy_key", sql.BigInteger()),
        sql.Column("original_key", sql.BigInteger()),
        sql.Column("repeat_key", sql.BigInteger()),
        sql.Column("is_repeat", sql.Boolean(), nullable=False),
        sql.PrimaryKeyConstraint("number"),
    )
    op.create_index(
        "posts_by_author_key",
        "posts",
        ["author_key"],
        sqlite_where=sql.text("author_key IS NOT NULL"),
        postgresql_where=sql.text("author_key IS NOT NULL"),
    )
    op.create_index("posts_by_key", "posts", ["key"], unique=True)
    op.create_index(
        "posts_by_lang",
        "posts",
        ["lang"],
        sqlite_where=sql.text("lang IS NOT NULL"),
        postgresql_where=sql.text("lang IS NOT NULL"),
    )
    op.create_index(
        "posts_by_original_key",
        "posts",
        ["original_key"],
        sqlite_where=sql.text("original_key IS NOT NULL"),
        postgresql_where=sql.text("original_key IS NOT NULL"),
    )
    op.create_index(
        "posts_by_repeat_key",
        "posts",
        ["repeat_key"],
        sqlite_where=sql.text("repeat_key IS NOT NULL"),
        postgresql_where=sql.text("repeat_key IS NOT NULL"),
    )
    op.create_index(
        "posts_by_source_key",
        "posts",
        ["source_key"],
        sqlite_where=sql.text("source_key IS NOT NULL"),
        postgresql_where=sql.text("source_key IS NOT NULL"),
    )
    op.create_table(
        "state",
        sql.Column("name", sql.Text(), nullable=False),
        sql.Column("value", sql.Text(), nullable=False),
        sql.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "terms",
        sql.Column("id", KEY, autoincrement=False, nullable=False),
        sql.Column("name", sql.Text(), nullable=False),
        sql.Column("definition", sql.Text()),
        sql.Column("position", sql.Integer(), server_default="0", nullable=False),
        sql.Column("tracked", sql.Boolean(), server_default="0", nullable=False),
        sql.Column("watched", sql.Boolean(), server_default="0", nullable=False),
        sql.Column("has_windows", sql.Boolean(), server_default="0", nullable=False),
        sql.Column("version", sql.Integer(), server_default="0", nullable=False),
        sql.Column("resumed_ms", sql.BigInteger()),
        sql.Column("changed_ms", sql.BigInteger()),
        sql.Column("searching_ms", sql.BigInteger()),
        sql.Column("searcher", sql.Text()),
        sql.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "tombstones",
        sql.Column("key", KEY, autoincrement=False, nullable=False),
        sql.Column("forget", sql.Boolean(), nullable=False),
        sql.Column("stored_ms", sql.BigInteger(), nullable=False),
        sql.Column("time_ms", sql.BigInteger()),
        sql.PrimaryKeyConstraint("key"),
    )
    op.create_index("tombstones_by_time", "tombstones", ["time_ms", "stored_ms"])
    op.create_table(
        "vectors",
        sql.Column("post", KEY, autoincrement=False, nullable=False),
        sql.Column("vector", sql.LargeBinary(), nullable=False),
        sql.PrimaryKeyConstraint("post"),
    )
    op.create_table(
        "verdicts",
        sql.Column("post", sql.BigInteger(), nullable=False),
        sql.Column("term", sql.BigInteger(), nullable=False),
        sql.Column("time_ms", sql.BigInteger(), nullable=False),
        sql.Column("label", sql.Text(), nullable=False),
        sql.Column("score", sql.Double()),
        sql.Column("feelings", sql.Integer()),
        sql.Column("reach", sql.BigInteger(), nullable=False),
        sql.Column("left_out", sql.SmallInteger(), nullable=False),
        sql.Column("model_label", sql.Text()),
        sql.Column("model_score", sql.Double()),
        sql.PrimaryKeyConstraint("post", "term"),
        sqlite_with_rowid=False,
    )
    op.create_index("verdicts_by_reach", "verdicts", ["reach", "post", "term"])
    op.create_index("verdicts_by_score", "verdicts", ["score", "post", "term"])
    op.create_index(
        "verdicts_by_term",
        "verdicts",
        ["term", "left_out", "label", "time_ms", "score", "feelings"],
    )
    op.create_index("verdicts_by_time", "verdicts", ["time_ms", "post", "term"])
    op.create_table(
        "windows",
        sql.Column("term", sql.BigInteger(), nullable=False),
        sql.Column("start_ms", sql.BigInteger(), nullable=False),
        sql.Column("written_ms", sql.BigInteger(), nullable=False),
        sql.Column("number", sql.BigInteger(), nullable=False),
        sql.Column("record", sql.Text(), nullable=False),
        sql.PrimaryKeyConstraint("term", "start_ms"),
    )
    op.create_index("windows_by_number", "windows", ["number"])
    op.create_index("windows_by_written", "windows", ["written_ms"])
