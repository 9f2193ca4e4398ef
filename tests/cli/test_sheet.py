import csv
import gzip
import io
import json
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

from moodstream.cli.sheet import Sheet
from moodstream.feeds.events import parse_events
from moodstream.feeds.files.reader import PostFile
from moodstream.feeds.limits import FeedOptions
from moodstream.stream.pipeline.in_order import Scored
from tests.feeds.test_typed_files import as_parquet, sheets_of, workbook
from tests.native import tweet
from tests.results import result


def written(tmp_path, content, name, suffix, **fields):
    source = PostFile(io.BufferedReader(io.BytesIO(content)), name, options := FeedOptions())
    sheet = Sheet(tmp_path / f"out{suffix}", options)
    for entry in source:
        for post in parse_events(entry.record, options) or [None]:
            output = post and result("positive", id=post.id or str(entry.number), **fields)
            sheet.add(Scored(entry, post, output))
    sheet.write(file := io.BytesIO(), source)
    if suffix == ".parquet":
        return parquet.read_table(file).to_pylist()
    if suffix == ".xlsx":
        ((header, *rows),) = sheets_of(file)
        return [dict(zip(header, row, strict=True)) for row in rows]
    lines = io.StringIO(file.getvalue().decode("utf-8-sig"), newline="")
    return list(csv.DictReader(lines, delimiter="\t" if suffix == ".tsv" else ","))


def test_json_gets_a_column_for_each_field(tmp_path):
    posts = [{"text": "a", "share": 0.5}, {"id": "b", "text": "b", "likes": [1]}]
    content = gzip.compress(json.dumps(posts, indent=1).encode())
    first, second = written(tmp_path, content, "in.json.gz", ".tsv")
    assert (first["id"], first["text"], first["score"]) == ("1", "a", "0.7")
    assert (first["likes"], second["likes"]) == ("", "[1]")
    first, second = written(tmp_path, content, "in.json.gz", ".parquet")
    assert (first["share"], second["share"], second["likes"]) == (0.5, None, "[1]")


@pytest.mark.parametrize(("suffix", "quote"), [(".csv", "'"), (".xlsx", ""), (".parquet", "")])
def test_words_in_pictures_are_text_and_only_csv_needs_a_quote(tmp_path, suffix, quote):
    book = workbook(Data=[["text", "Stars"], ["@acme hello", 5]])
    (row,) = written(tmp_path, book, "in.xlsx", suffix, image_text="=50% OFF")
    assert (row["text"], row["image_text"]) == (f"{quote}@acme hello", f"{quote}=50% OFF")
    assert row["Stars"] == ("5" if quote else 5)


def test_every_kind_of_parquet_column_can_be_written_again(tmp_path):
    table = pa.table(
        {
            "text": pa.array(["a"], pa.large_string()),
            "null": [None],
            "half": pa.array([0.5], pa.float32()),
            "huge": pa.array([2**64 - 1], pa.uint64()),
            "price": [Decimal("1.10")],
            "bytes": [b"\xff"],
            "uuid": pa.array([bytes(16)], pa.uuid()),
            "map": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())),
            "times": pa.array(
                [{"at": [1000]}], pa.struct({"at": pa.list_(pa.timestamp("us", "+02:00"))})
            ),
            "day": pa.array([1], pa.date32()),
            "hour": pa.array([1], pa.time64("us")),
            "wait": pa.array([1], pa.duration("s")),
        }
    )
    (row,) = written(tmp_path, as_parquet(table), "in.parquet", ".parquet")
    assert {name: row[name] for name in table.column_names} == table.to_pylist()[0]
    for suffix in (".csv", ".xlsx"):
        (row,) = written(tmp_path, as_parquet(table), "in.parquet", suffix)
        assert (row["huge"], row["price"]) == (str(2**64 - 1), "1.10")


def test_every_row_of_a_table_and_every_post_of_a_page_comes_back(tmp_path):
    removed, kept = written(tmp_path, b"subreddit,body\na,[removed]\na,b\n", "in.csv", ".csv")
    assert (removed["body"], removed["label"], kept["label"]) == ("[removed]", "", "positive")
    page = json.dumps({"data": [tweet("a"), tweet("b", "2")]}).encode()
    rows = written(tmp_path, page, "in.json", ".csv")
    assert [(row["id"], row["text"]) for row in rows] == [("1", "a"), ("2", "b")]
