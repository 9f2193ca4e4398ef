"""The tables, as the latest migration leaves them. Times are Unix milliseconds."""

from enum import IntFlag

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
)

VERSION = "1"
NO_TERM = 0  # the one verdict of a post that has no term is the post's own
NO_REACH = -1  # not NULL, which the two databases sort at different ends
# SQLite stores a row under its key only if that is spelt INTEGER.
Key = BigInteger().with_variant(Integer, "sqlite")


class LeftOut(IntFlag):
    """Why a verdict stays out of mood, themes and alerts. The first that holds is reported."""

    irrelevant = 1
    own_account = 2
    repeat = 4
    promotion = 8


metadata = MetaData()

state = Table(
    "state",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),  # JSON
)

# An edit gets a new row, so whatever follows the posts needs only to remember a number.
posts = Table(
    "posts",
    metadata,
    Column("number", Key, primary_key=True, autoincrement=False),
    Column("key", BigInteger, nullable=False),  # a hash of the id
    Column("id", Text, nullable=False),
    Column("published_ms", BigInteger, nullable=False),
    Column("arrival", BigInteger, nullable=False),
    Column("digest", BigInteger, nullable=False),
    Column("time_ms", BigInteger, nullable=False),
    Column("stored_ms", BigInteger, nullable=False),
    Column("bytes", Integer, nullable=False),
    Column("text", Text),
    Column("media_text", Text),
    Column("is_whole", Boolean, nullable=False),
    Column("has_media", Boolean, nullable=False),
    Column("deleted", Boolean, nullable=False),
    Column("label", Text, nullable=False),
    Column("score", Double),
    Column("feelings", Integer),  # a bit for each of TAG_COLUMNS
    Column("promotion", Double),
    Column("model", Text, nullable=False),
    Column("about", Text),  # JSON
    Column("terms_version", Integer, nullable=False),  # terms up to this one are judged
    Column("lang", Text),
    Column("source", Text),
    Column("author", Text),
    Column("url", Text),
    Column("reach", BigInteger),
    Column("source_key", BigInteger),
    Column("author_key", BigInteger),
    Column("copy_key", BigInteger),  # shared by near copies
    Column("original_key", BigInteger),  # of the post, or the words, that it reposts
    Column("repeat_key", BigInteger),  # shared by one author's repeats
    Column("is_repeat", Boolean, nullable=False),
    Index("posts_by_key", "key", unique=True),
)
for _name in ("lang", "source_key", "author_key", "original_key", "repeat_key"):
    _known = posts.c[_name].is_not(None)
    Index(f"posts_by_{_name}", posts.c[_name], sqlite_where=_known, postgresql_where=_known)

# It repeats what counting and sorting need of the post, so that they read an index alone.
verdicts = Table(
    "verdicts",
    metadata,
    Column("post", BigInteger, primary_key=True),
    Column("term", BigInteger, primary_key=True),
    Column("time_ms", BigInteger, nullable=False),
    Column("label", Text, nullable=False),
    Column("score", Double),
    Column("feelings", Integer),
    Column("reach", BigInteger, nullable=False),
    Column("left_out", SmallInteger, nullable=False),
    Column("model_label", Text),  # where a person has overruled it
    Column("model_score", Double),
    Index("verdicts_by_term", "term", "left_out", "label", "time_ms", "score", "feelings"),
    Index("verdicts_by_time", "time_ms", "post", "term"),
    Index("verdicts_by_score", "score", "post", "term"),
    Index("verdicts_by_reach", "reach", "post", "term"),
    sqlite_with_rowid=False,
)

terms = Table(
    "terms",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),  # a hash of the name
    Column("name", Text, nullable=False),
    Column("definition", Text),
    Column("position", Integer, nullable=False, server_default="0"),
    Column("tracked", Boolean, nullable=False, server_default="0"),  # sought in every post
    Column("watched", Boolean, nullable=False, server_default="0"),  # because workers do
    Column("has_windows", Boolean, nullable=False, server_default="0"),  # it was ever watched
    Column("version", Integer, nullable=False, server_default="0"),
    Column("resumed_ms", BigInteger),  # when it was last watched again, after a pause
    Column("changed_ms", BigInteger),  # the earliest time at which its counts have changed
    Column("searching_ms", BigInteger),  # from which its alerts are being sought
    Column("searcher", Text),
)

tombstones = Table(
    "tombstones",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("forget", Boolean, nullable=False),
    Column("stored_ms", BigInteger, nullable=False),
    Column("time_ms", BigInteger),  # of its post, if that was ever seen
    Index("tombstones_by_time", "time_ms", "stored_ms"),
)

corrections = Table(
    "corrections",
    metadata,
    Column("key", BigInteger, primary_key=True),
    Column("term", BigInteger, primary_key=True),
    Column("label", Text),  # NULL if the post is irrelevant to the term
)

vectors = Table(
    "vectors",
    metadata,
    Column("post", Key, primary_key=True, autoincrement=False),
    Column("vector", LargeBinary, nullable=False),
)

categories = Table(
    "categories",
    metadata,
    Column("id", Key, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("phrases", Text, nullable=False),  # JSON
)

categorised = Table(
    "categorised",
    metadata,
    Column("post", BigInteger, primary_key=True),
    Column("category", BigInteger, primary_key=True),
    Index("categorised_by_category", "category"),
    sqlite_with_rowid=False,
)

# Counts by the hour, since alerts compare with half a year.
hours = Table(
    "hours",
    metadata,
    Column("term", BigInteger, primary_key=True),
    Column("start_ms", BigInteger, primary_key=True),
    Column("posts", Integer, nullable=False),
    Column("negative", Integer, nullable=False),
    Column("positive", Integer, nullable=False),
    Column("total", Double, nullable=False),
    sqlite_with_rowid=False,
)

alerts = Table(
    "alerts",
    metadata,
    Column("term", BigInteger, primary_key=True),
    Column("start_ms", BigInteger, primary_key=True),
    Column("published", Boolean, primary_key=True),  # on the topic, or only found in the posts
    Column("since_ms", BigInteger, nullable=False),
    Column("end_ms", BigInteger, nullable=False),
    Column("last_ms", BigInteger, nullable=False),  # the last sign of it
    Column("written_ms", BigInteger, nullable=False),
    Column("figures", Text, nullable=False),  # the record without its words
    Column("reasons", Text),  # those; NULL if they are to be worked out
)

# The latest record of each window on `sentiment-trends`.
windows = Table(
    "windows",
    metadata,
    Column("term", BigInteger, primary_key=True),
    Column("start_ms", BigInteger, primary_key=True),
    Column("written_ms", BigInteger, nullable=False),
    Column("number", BigInteger, nullable=False),  # in the order of the topic
    Column("record", Text, nullable=False),
    Index("windows_by_number", "number"),
    Index("windows_by_written", "written_ms"),
)

# Seconds whose window may have to be written again.
changes = Table(
    "changes",
    metadata,
    Column("id", Key, primary_key=True),
    Column("term", BigInteger, nullable=False),
    Column("time_ms", BigInteger, nullable=False),
    Column("published_ms", BigInteger, nullable=False),
    Column("stored_ms", BigInteger, nullable=False),
    Column("is_news", Boolean, nullable=False),
    Index("changes_by_news", "is_news", "id"),
)
