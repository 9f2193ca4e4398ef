import csv
import gzip
import io
import json
from itertools import islice

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from moodstream.feeds.events import parse_events
from moodstream.feeds.files import json_values
from moodstream.feeds.files.entries import FileError
from moodstream.feeds.files.reader import PostFile
from moodstream.feeds.files.streams import chunks_of
from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.posts import Post

TEXTS = ['Café; "good", no?', "=1+1 ☕"]
ROWS = '1,"Café; ""good"", no?"\n2,=1+1 ☕\n'
OBJECTS = [{"text": text} for text in TEXTS]


def read(data, name, limits=None, **options):
    """Each entry's number, with its post or the message that rejects it."""
    limits, data = FeedOptions(**limits or {}), data.encode() if isinstance(data, str) else data
    found = []
    for entry in PostFile(io.BufferedReader(io.BytesIO(data)), name, limits, **options):
        (event,) = [entry.fault] if entry.fault else parse_events(entry.record, limits)
        found.append((entry.number, event if isinstance(event, Post) else event.message))
    return found


def texts(*arguments, **options):
    return [getattr(post, "text", post) for _, post in read(*arguments, **options)]


def zstd(data):
    """In two frames, with the window of Reddit's dumps."""
    settings = zstandard.ZstdCompressionParameters(window_log=31, hash_log=8, chain_log=8)
    packers = (zstandard.ZstdCompressor(compression_params=settings).compressobj() for _ in "ab")
    parts = data[:-3], data[-3:]
    return b"".join(p.compress(part) + p.flush() for p, part in zip(packers, parts, strict=True))


def utf_16(data):
    return data.decode("utf-8-sig").encode("utf-16")


PACKINGS = {bytes: "", gzip.compress: ".gz", zstd: ".zst", utf_16: ""}


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("saving", ["{}", "\ufeff{}", "\r\n", "\r"], ids=ascii)
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", "\n\n".join(map(json.dumps, OBJECTS)).replace("\n\n", "\n")),
        ("a.json", "\n".join(map(json.dumps, OBJECTS))),
        ("a.txt", "\n".join(map(json.dumps, OBJECTS))),
        ("a.json", json.dumps(OBJECTS)),
        ("-", json.dumps(OBJECTS, indent=2, ensure_ascii=False)),
        ("a.json", "\n".join(json.dumps(post, indent=2) for post in OBJECTS)),
        ("a.json", json.dumps(TEXTS)),
        ("a.txt", "\n\n".join(TEXTS) + "\n"),
        ("a.csv", "id,text\n" + ROWS),
        ("A.CSV", 'Review,\n,\n"Exported, today",\n ID , Text \n,\n' + ROWS + "\n,\n"),
        ("a.csv", "sep=;\nID;Tweet;;\n" + ROWS.replace("1,", "1;").replace("2,", "2;")),
        ("a.tsv", f"Full Text\tx\n{TEXTS[0]}\t1\nFull Text\tx\n{TEXTS[1]}"),
        ("a.csv", "text\n" + "\n".join(TEXTS)),
        ("a.txt", f"My export\nID\tComment\n1\t{TEXTS[0]}\n2\t{TEXTS[1]}\n"),
        ("a.txt", "id,text\n" + ROWS),
        ("a.js", f"window.YTD.tweets.part0 = {json.dumps(OBJECTS, indent=1)};"),
    ],
    ids=range(16),
)
def test_every_form_gives_the_same_posts(name, content, saving, packing):
    content = saving.format(content) if "{" in saving else content.replace("\n", saving)
    name += PACKINGS[packing]
    assert texts(packing(content.encode()), name) == TEXTS


def test_lines_keep_their_numbers():
    found = read('{"text": "a"}\r\n\r\n  \n{"text": "b\u2028c"}', "a.jsonl")
    assert found == [(1, Post(text="a")), (4, Post(text="b\u2028c"))]


def test_a_row_gives_its_fields_and_the_other_columns_become_meta():
    table = "Post ID,Text,Image,Video,Created At,Stars\n7,a,x.png|http://h/y,v.mp4,today,5\n"
    ((number, post),) = read(table, "a.csv")
    assert (number, post.id, post.created_at, post.meta) == (2, "7", "today", {"Stars": "5"})
    assert [post.images[0].path, post.images[1].url, post.video.path] == [
        "x.png",
        "http://h/y",
        "v.mp4",
    ]


def test_an_id_that_a_spreadsheet_rounded_is_not_an_id():
    ((_, post),) = read("id,text\n1.23457E+18,a\n", "a.csv")
    assert (post.id, post.meta) == (None, {"id": "1.23457E+18"})


def test_columns_can_be_chosen():
    columns = {"text": "Says", "id": "text"}
    assert read("text,SAYS\n1,a\n", "a.csv", columns=columns) == [(2, Post("1", "a"))]
    assert read('{"text": 1, "Says": "a"}', "a.jsonl", columns=columns) == [(1, Post("1", "a"))]


def test_a_bad_row_costs_only_itself():
    table = (
        b'id,text\n1,"open\n2,b\n3,too,many\n4,caf\xe9\n5,"two\nlines"\n6,"c" she said\n7,"x, y\n'
    )
    first, b, many, latin, two, said, last = texts(table, "a.csv", encoding="utf-8")
    assert (first, b, two, said) == ('"open', "b", "two\nlines", '"c" she said')
    assert ("more cells" in many, "UTF-8" in latin, "not closed" in last) == (True, True, True)


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_a_record_past_the_limit_costs_only_itself(name):
    posts = [json.dumps({"text": text}) for text in ("a", "b" * 200_000, "c")]
    content = "\n".join(posts) if name == "a.jsonl" else f"[{','.join(posts)}]"
    found = texts(content, name, {"max_line_bytes": 100})
    assert found == ["a", "the record is over the limit of 100 bytes", "c"]


def test_an_array_that_is_cut_short_gives_what_it_holds():
    assert texts('[{"text": "a"},', "a.json") == ["a", "the JSON is cut short"]
    first, second = texts('[{"text": "a"}, {"text": "b', "a.json")
    assert (first, "not UTF-8 JSON" in second) == ("a", True)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("who,what\na,b\n", "a.csv", "--column text=HEADER.*'who,what'"),
        ("comment,review\na,b\n", "a.csv", "'comment' or 'review'"),
        ("text\na\n".encode("utf-16-le"), "a.txt", "--encoding utf-16-le"),
        ("Who\tSays\nme\thello\n", "a.txt", "--column text=HEADER.*--format text"),
        (b"PK\x03\x04", "a.zip", "unpack it first"),
        (b"PAR1\x15 cut", "a.parquet", "Parquet file is damaged"),
        (zstd(b"a\n" * 99)[:-1], "a.txt.zst", "zstd file is damaged"),
        (gzip.compress(b"a\n" * 99)[:-9], "a.txt.gz", "gzip file is damaged"),
    ],
    ids=range(8),
)
def test_an_unreadable_file_names_its_cause(content, name, cause):
    with pytest.raises(FileError, match=cause):
        read(content, name)


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.jsonl"])
@pytest.mark.parametrize(("encoding", "text"), [("latin-1", "café"), ("shift_jis", "表が良い")])
def test_a_named_encoding_is_read_unless_the_file_marks_its_own(name, encoding, text):
    content = {"a.csv": f"text\n{text}", "a.txt": text, "a.jsonl": f'{{"text": "{text}"}}'}[name]
    for saved in (encoding, "utf-8-sig", "utf-16"):
        assert texts(content.encode(saved), name, encoding=encoding) == [text]
    with pytest.raises(FileError, match="--encoding hex is unknown"):
        read(content, name, encoding="hex")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("text\nfine\ncafé\n".encode("cp1252"), "a.csv"),
        ("fine\nとても良い\n".encode("shift_jis"), "a.txt"),
        ('{"text": "fine"}\n{"text": "café"}'.encode("cp1252"), "a.jsonl"),
    ],
    ids=range(3),
)
def test_a_line_in_another_encoding_is_rejected_with_the_flag_that_reads_it(content, name):
    good, other = texts(content, name)
    assert (good, "--encoding windows-1252" in other) == ("fine", True)


def test_a_damaged_line_in_a_utf_8_file_costs_only_itself():
    *good, cut = texts("é\n☕\n".encode() + "☕".encode()[:2], "a.txt")
    assert (good, "not UTF-8" in cut) == (["é", "☕"], True)
    cut, good = texts(b'{"text": "\xe2"}\n{"text": "a"}', "a.jsonl")
    assert (good, "--encoding" in cut) == ("a", True)


def test_a_stray_tab_or_comma_does_not_make_a_text_a_table():
    lines = ["Read my post, review, whatever", "a\tb"]
    assert texts("\n".join(lines), "a.txt") == lines
    assert texts("text\tid", "a.txt", form="text") == ["text\tid"]


def test_reddits_notices_are_no_opinion_in_a_table_either():
    table = "id,subreddit,title,selftext,ups\na,tea,Good,[removed],3\nb,tea,Bad,Cold,4\n"
    (_, first), (_, second) = read(table, "a.csv")
    assert (first.id, first.text, first.meta["ups"], second.text) == ("a", "Good", "3", "Bad\nCold")


def test_nor_in_a_column_that_the_user_chose():
    for name, content in (
        ("a.csv", "subreddit,selftext\ntea,[removed]"),
        ("a.json", '{"subreddit": "tea", "title": "a", "selftext": "[removed]"}'),
    ):
        file = io.BufferedReader(io.BytesIO(content.encode()))
        (entry,) = PostFile(file, name, FeedOptions(), columns={"text": "selftext"})
        assert parse_events(entry.record, FeedOptions()) == []


def test_a_lone_medium_is_a_post():
    assert read(b"", "in/a.PNG")[0][1].images[0].path == "a.PNG"
    assert read(b"", "a.mp3")[0][1].video.path == "a.mp3"


@pytest.mark.parametrize(
    ("name", "start", "item"),
    [
        ("a.jsonl", b"", b'{"text":"a"}\n'),
        ("a.json", b"[", b'{"text":"a"},'),
        ("a.csv", b"text\n", b"a\n"),
    ],
)
def test_a_large_file_is_read_only_as_far_as_needed(name, start, item):
    file = io.BytesIO(start + item * 1_000_000)
    entries = iter(PostFile(io.BufferedReader(file), name, FeedOptions()))
    assert len(list(islice(entries, 10))) == 10
    assert file.tell() < 200_000


@given(
    st.lists(st.text('a"\\[]{},: \né', min_size=1).map("x{}x".format), min_size=1),
    st.integers(1, 9),
)
def test_what_the_libraries_write_is_read_back(written, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_values, "chunks_of", lambda file: chunks_of(file, chunk))
        array = json.dumps([{"text": text, "meta": [{text: []}]} for text in written])
        assert texts(array, "a.json") == written
        nested = json.dumps({written[0]: written, "a": [{"b": written}, 5, {"b": None}]}, indent=1)
        assert texts(nested, "a.json", records="a.b") == written
    csv.writer(table := io.StringIO()).writerows([("id", "text"), *enumerate(written)])
    assert texts(table.getvalue(), "a.csv") == written


@given(
    st.binary() | st.text('text,;"\n\r[{}]\0').map(str.encode),
    st.sampled_from(["json", "csv", "text"]),
)
def test_any_bytes_give_entries_or_a_file_error(data, form):
    for content in (data, b"id,text\n" + data, b"[" + data):
        try:
            numbers = [number for number, _ in read(content, "a", form=form)]
        except FileError:
            continue
        assert numbers == sorted(set(numbers))


KINDS = st.sampled_from(["comment", "post", "Tweet", "image", "video", "text", "share"])


@given(st.lists(st.tuples(KINDS, KINDS), min_size=1, max_size=30), st.sampled_from(",;\t"))
def test_a_row_whose_cells_are_also_headers_is_not_taken_for_the_header(kinds, delimiter):
    said = [f"Post {at}" for at in range(len(kinds))]
    rows = "".join(f"{at},{a},{b},{said[at]}\n" for at, (a, b) in enumerate(kinds))
    known, unknown = (
        f"Mentions,,,\nNo,Type,Media,{name}\n{rows}".replace(",", delimiter)
        for name in ("Message", "Says")
    )
    assert texts(known, "a.csv") == said
    assert texts(unknown, "a.csv", columns={"text": "Says"}) == said
    with pytest.raises(FileError, match="--column text=HEADER"):
        read(unknown, "a.csv")


@pytest.mark.parametrize(
    "table",
    [
        "Type,Message\nimage,a\nvideo,b\n",
        "Type,Site,Message\nimage,X,a\nshare,X,b\n",
        ",Type,Message\n0,image,a\n1,share,b\n",
        "Query,Acme,\nType,Site,Message\nimage,X,a\nvideo,X,b\n",
        "Query,Acme\nDays,7\nid,text\n1,a\n2,b\n",
        "Review,March\nid,text\n1,a\nid,text\n2,b\n",
        "Column1,Column2,Column3\nid,text,lang\n1,a,en\n2,b,en\n",
    ],
)
def test_the_header_is_found_among_rows_as_wide_as_it(table):
    assert texts(table, "a.csv") == ["a", "b"]
