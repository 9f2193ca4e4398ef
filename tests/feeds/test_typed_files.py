"""Workbooks and Parquet, in and out."""

import io
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pyarrow import parquet
from python_calamine import CalamineWorkbook
from xlsxwriter import Workbook

from moodstream.feeds import table_files
from moodstream.feeds.files import workbooks
from moodstream.feeds.files.entries import FileError
from moodstream.feeds.files.reader import PostFile
from moodstream.feeds.limits import FeedOptions
from tests.feeds.test_files import read, texts, zstd
from tests.native import post_view, tweet_v1


def workbook(hidden=(), **sheets):
    with Workbook(file := io.BytesIO(), {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            if name in hidden:
                sheet.hide()
            for at, row in enumerate(rows):
                sheet.write_row(at, 1, row)
    return file.getvalue()


def as_parquet(table, **options):
    parquet.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def sheets_of(file):
    book = CalamineWorkbook.from_filelike(io.BytesIO(file.getvalue()))
    return [
        book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    ]


def test_a_workbook_gives_what_the_same_table_gives_as_csv():
    header = ["ID", "Review", "Created At", "Stars", "Label"]
    rows = [[7, "Café ☕", datetime(2026, 3, 1, 8, 30), 4.5, 1], [1.7e18, 10, None, True, 0]]
    book = workbook(Notes=[["About"]], Data=[[], ["Review"], header, rows[0], [], header, rows[1]])
    table = (
        "\nReview\n{0}\n7,Café ☕,2026-03-01T08:30:00,4.5,1\n\n{0}\n1.70000000000000E+18,10,,TRUE,0"
    )
    assert read(book, "-") == read(table.format(",".join(header)), "a.csv")
    assert [post.id for _, post in read(book, "a.xlsx")] == ["7", None]


def test_of_several_sheets_with_posts_none_is_dropped_silently():
    sheets = {"May": [["text"], ["a"]], "June": [["text"], ["b"]], "Empty": []}
    with pytest.raises(FileError, match="'May', 'June' hold posts; choose with --sheet"):
        read(workbook(**sheets), "a.xlsx")
    assert texts(workbook(**sheets), "a.xlsx", sheet="june") == ["b"]
    assert texts(workbook(["June"], **sheets), "a.xlsx") == ["a"]
    with pytest.raises(FileError, match="no sheet is named 'July'"):
        read(workbook(**sheets), "a.xlsx", sheet="July")


def test_a_workbook_without_a_header_or_past_the_limit_is_refused(monkeypatch):
    with pytest.raises(FileError, match=r"--column text=HEADER.*'Who, Says'"):
        read(book := workbook(Data=[["Who", "Says"]]), "a.xlsx")
    monkeypatch.setattr(workbooks, "MOST_UNPACKED_BYTES", 100)
    with pytest.raises(FileError, match="over the limit of 100 bytes"):
        read(book, "a.xlsx")


@pytest.mark.parametrize("packing", [bytes, zstd])
def test_parquet_keeps_its_types(packing):
    table = {
        "id": [2**60 + 1, None],
        "text": pa.array(["a", "b"]).dictionary_encode(),
        "created_at": pa.array([1_000_000_001, None], pa.timestamp("ns", "UTC")),
        "images": [["a.png"], None],
        "price": [Decimal("1.10"), None],
        "thumbnail": [b"\xff", None],
        "stars": [float("nan"), 4.5],
    }
    (_, first), (_, second) = read(packing(as_parquet(pa.table(table))), "a.parquet")
    assert (first.id, first.text, first.images[0].path) == (str(2**60 + 1), "a", "a.png")
    assert (first.created_at, first.meta) == ("1970-01-01T00:00:01Z", {"price": Decimal("1.10")})
    assert (second.id, second.meta) == (None, {"stars": Decimal("4.5")})


def test_parquet_may_be_nested_or_hold_a_feeds_records():
    nested = as_parquet(pa.table({"item": [{"words": "I love it"}]}))
    with pytest.raises(FileError, match=r"Try: --column text=item\.words"):
        read(nested, "a.parquet")
    assert texts(nested, "a.parquet", columns={"text": "item.words"}) == ["I love it"]
    assert texts(as_parquet(pa.Table.from_pylist([post_view("a")])), "a.parquet") == ["a"]
    tweets = [tweet_v1("cut…", extended_tweet={"full_text": "whole"}), tweet_v1("short")]
    assert texts(as_parquet(pa.Table.from_pylist(tweets)), "a.parquet") == ["whole", "short"]


def test_one_large_row_group_is_read_only_as_far_as_needed():
    class Counting(io.BytesIO):
        given = 0

        def read(self, size=-1):
            self.given += len(found := super().read(size))
            return found

        def peek(self, _):
            return self.getvalue()[:8]

    table = pa.table({"text": [f"{n:0100}" for n in range(100_000)]})
    file = Counting(as_parquet(table, compression="none", use_dictionary=False))
    next(iter(PostFile(file, "a.parquet", FeedOptions())))
    assert 0 < file.given < len(file.getvalue()) / 3


@settings(max_examples=15)
@given(st.lists(st.text(st.characters(exclude_categories=["Cs"]), min_size=1), min_size=1))
@example(
    ["=1+1", "@a", "-5", "007", "{=A1}", "https://a.example", "<r>a&b</r>", "_x0041_", "a\r\n\1"]
)
def test_text_is_written_as_it_is(tmp_path_factory, cells):
    header = [str(at) for at in range(len(cells))]
    table_files.write_workbook(
        book := io.BytesIO(), header, iter([cells]), tmp_path_factory.getbasetemp()
    )
    assert sheets_of(book) == [[header, cells]]
    table_files.write_parquet(file := io.BytesIO(), header, lambda: iter([cells]), {})
    assert parquet.read_table(file).to_pylist() == [dict(zip(header, cells, strict=True))]


def test_a_workbook_loses_no_digit_and_no_row(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(table_files, "ROWS_IN_A_WORKSHEET", 3)
    given = [
        2**60 + 1,
        5,
        date(2026, 3, 1),
        datetime(2026, 3, 1, tzinfo=UTC),
        "\ud83d",
        "a" * 40_000,
    ]
    table_files.write_workbook(file := io.BytesIO(), ["h"], ([v] for v in given), tmp_path)
    first, second = ([cell for (cell,) in rows] for rows in sheets_of(file))
    assert first == ["h", str(2**60 + 1), 5, date(2026, 3, 1)]
    assert second == ["h", "2026-03-01T00:00:00Z", "?", "a" * 32_767]
    assert "1 cells end at" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_parquet_column_gets_the_type_that_holds_all_its_values():
    rows = [
        [1, 1, 1, 2**60 + 1, 2**70, date(2026, 3, 1), None],
        [None, 0.5, [1], 0.5, 1, datetime(2026, 3, 1, 8), None],
    ]
    table_files.write_parquet(
        file := io.BytesIO(), [*"abcdefg"], lambda: iter(rows), {"g": "float64"}
    )
    table = parquet.read_table(file)
    assert [*map(str, table.schema.types)] == [
        "int64",
        "double",
        *["string"] * 3,
        "timestamp[us]",
        "double",
    ]
    assert table["d"].to_pylist() == [str(2**60 + 1), "0.5"]


def test_a_workbooks_column_of_kinds_is_not_taken_for_its_header():
    rows = [["Type", "Says"], ["comment", "Good"], ["comment", "Bad"]]
    with pytest.raises(FileError, match=r"--column text=HEADER.*'Type, Says'"):
        read(workbook(Data=rows), "a.xlsx")


@pytest.mark.parametrize("stray", ["E9", "Z1048576", "XFD1048576"])
def test_a_stray_cell_changes_nothing(stray):
    def book(*strays):
        with Workbook(file := io.BytesIO(), {"default_date_format": "dd/mm/yy"}) as book:
            sheet = book.add_worksheet()
            sheet.write_row("A2", ["id", "text", "created_at", "stars"])
            sheet.write_row("A3", [7, "Good\r\n☕", date(2026, 3, 1), 4.5])
            sheet.write_row("A5", [None, "Bad", datetime(2026, 3, 1, 8, 30), True])
            for place in strays:
                sheet.write(place, "x")
        return file.getvalue()

    assert read(book(stray), "a.xlsx") == read(book(), "a.xlsx")


def test_a_parquet_row_past_the_limit_is_rejected_alone_and_few_are_unpacked_at_once():
    large = pa.DictionaryArray.from_arrays([0, *[1] * 40, 0], ["a", "b" * 2**24 + "b"])
    file = as_parquet(pa.table({"text": large}), compression="zstd", store_schema=False)
    entries = PostFile(io.BufferedReader(io.BytesIO(file)), "a.parquet", FeedOptions())
    before = pa.total_allocated_bytes()
    found = [(e.fault and e.fault.message, pa.total_allocated_bytes() - before) for e in entries]
    faults, held = zip(*found, strict=True)
    assert faults == (None, *["the row is over the limit of 16,777,216 bytes"] * 40, None)
    assert max(held) < 20 * 2**24


def test_a_disk_that_fills_under_a_workbook_is_an_os_error(tmp_path):
    with open("/dev/full", "wb", buffering=0) as full, pytest.raises(OSError, match="No space"):  # noqa: PTH123
        table_files.write_workbook(full, ["h"], iter([["a"]]), tmp_path)
