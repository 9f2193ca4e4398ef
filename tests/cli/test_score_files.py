import csv
import gzip
import json
import resource
import struct
import zlib

import pyarrow as pa
import pytest
from pyarrow import parquet
from typer.testing import CliRunner

from moodstream.cli.app import app_with
from tests.commands import moodstream, records
from tests.native import jetstream
from tests.pictures import SAMPLES, inline

pytestmark = pytest.mark.slow

TEXT = 'Café; "not bad", really ☕'


def table(path, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


@pytest.fixture(scope="module")
def expected():
    (result,) = records(moodstream("score", "--text", TEXT))
    return result["score"]


def test_a_spreadsheet_comes_back_with_its_columns_and_no_formula(tmp_path, expected):
    rows = [
        ["Says", "Label", "=A1"],
        [TEXT, "mine", "-5"],
        ["=cmd|'/c calc'!A1", "", "@x"],
        ["", "b", ""],
    ]
    with (tmp_path / "in.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["My export"], [], *rows])
    done = moodstream("score", "in.csv", "--column=text=says", "--output=out.csv", cwd=tmp_path)
    first, formula, empty = table(tmp_path / "out.csv", ";")
    assert (done.returncode, done.stdout) == (1, "")
    assert list(first)[:5] == ["Says", "Label", "'=A1", "moodstream_label", "score"]
    assert list(first.values())[:3] == rows[1]
    assert first["score"] == str(expected).replace(".", ",")
    assert (formula["Says"], formula["'=A1"]) == ("'=cmd|'/c calc'!A1", "'@x")
    assert (empty["Label"], empty["error"].split(":")[0]) == ("b", "empty_post")


def test_parquet_comes_back_with_its_types(tmp_path, expected):
    given = pa.table(
        {
            "text": [TEXT, "=1+1", None],
            "stars": pa.array([1, None, 3], pa.int8()),
            "tags": [["a"], [], None],
        }
    )
    parquet.write_table(given, tmp_path / "in.parquet")
    assert moodstream("score", "in.parquet", "--output=out.parquet", cwd=tmp_path).returncode == 0
    found = parquet.read_table(tmp_path / "out.parquet")
    assert found.select(given.column_names).equals(given)
    assert (found["score"][0].as_py(), found["score"][2].as_py()) == (expected, None)  # only stars


def test_plain_text_on_standard_input_gives_the_same_score(tmp_path, expected):
    moodstream("score", "-", "--format=text", "--output=out.jsonl", input=TEXT, cwd=tmp_path)
    assert json.loads((tmp_path / "out.jsonl").read_bytes())["score"] == expected


@pytest.mark.parametrize(
    ("name", "content", "ids"),
    [
        ("a.csv", "id,text\n3,over the limit\n9,too,many\n,\t,\n7,\n", ["3", "row:3", "7"]),
        ("a.jsonl", '{oops\n{"id": 1, "text": ""}\n{"id": 3}\n{}', ["row:1", "1", "3", "row:4"]),
    ],
)
def test_a_rejected_row_never_takes_another_posts_id(tmp_path, name, content, ids):
    (tmp_path / name).write_text(content)
    done = CliRunner().invoke(app_with(), ["score", str(tmp_path / name), "--max-text-chars=10"])
    assert (done.exit_code, [output["id"] for output in records(done)]) == (1, ids)


@pytest.fixture(scope="module")
def rain():
    (result,) = records(moodstream("score", SAMPLES / "rain.png"))
    return result


def test_a_lone_image_is_scored(rain):
    assert rain["modalities"] == ["image"] and rain["probabilities"]["positive"] < 0.01


def test_a_drawing_of_rain_is_negative(rain):
    assert rain["label"] == "negative"


def png_bomb(side):
    def chunk(kind, data):
        return (
            struct.pack("!I", len(data)) + kind + data + struct.pack("!I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack("!IIBBBBB", side, side, 8, 6, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(10**7)))


@pytest.mark.usefixtures("expected")  # it builds the engine, which needs more than the cap
def test_every_limit_is_refused_by_name_under_a_memory_cap(tmp_path, media_server):
    with (tmp_path / "huge.png").open("wb") as sparse:
        sparse.truncate(10**10)
    refusals = [
        ({"text": "a" * 100_001}, "100,000"),
        ('{"meta": ' + "[" * 5_000_000, "64 levels"),
        ('{"text": "a", "x": [' + "1.5," * 10_000_000 + "1]}", "200,000 values"),
        ({"text": "a", "meta": "m" * 70_000}, "65,536"),
        ({"images": [{"path": "a"}] * 21}, "limit of 20"),
        ({"images": [{"path": "huge.png"}]}, "33,554,432"),
        ({"images": [inline(png_bomb(60_000))]}, "120 megapixels"),
        ({"images": [{"url": f"{media_server.url}/endless/0"}]}, "33,554,432"),
        ({"images": [{"url": f"{media_server.url}/endless/0.2"}]}, "deadline"),
        ({"images": [{"url": f"{media_server.url}/hops/4"}]}, "3 redirects"),
        ({"video": {"path": "huge.png"}}, "314,572,800"),
    ]
    lines = (post if isinstance(post, str) else json.dumps(post) for post, _ in refusals)
    # Joined gzip members are one stream: a line of 3 GB, more than the process may hold.
    bomb = gzip.compress(b"x" * 10**7) * 300
    ending = gzip.compress(b'\n{"text": "I love it"}')
    start = gzip.compress("".join(f"{line}\n" for line in lines).encode(), 1)
    (tmp_path / "posts.jsonl.gz").write_bytes(start + bomb + ending)
    done = moodstream(
        "score",
        tmp_path / "posts.jsonl.gz",
        *("--allowed-networks=127.0.0.1/32", "--download-seconds=8", "--threads=1", "--device=cpu"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)),
    )
    *errors, good = records(done)
    for error, limit in zip(errors, [*(limit for _, limit in refusals), "67,108,864"], strict=True):
        assert limit in error["error"]["message"]
    assert good["label"] == "positive"


@pytest.mark.parametrize("name", ["old.jsonl", "old.csv"])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["in.jsonl", "--post-model", "."], "no model.json"),
        (["in.csv", "--column", "text=Sayz"], "Sayz"),
        (["in.jsonl", "--column", "text=sayz"], "no record has the field 'sayz'"),
        (["cut.jsonl.gz"], "damaged"),
        (["nested.json"], "Try: --records items"),
        (["deletes.jsonl"], "holds no posts"),
    ],
    ids=["model", "column", "field", "gzip", "nested", "deletes"],
)
def test_a_failed_command_leaves_every_file_as_it_was(
    tmp_path, monkeypatch, arguments, cause, name
):
    files = {
        name: b"mine",
        "in.csv": b"Says\nhello\n",
        "in.jsonl": b'{"text": "hello"}\n',
        "cut.jsonl.gz": gzip.compress(b"{}\n" * 9000)[:-9],
        "nested.json": b'{"items": [{"text": "a"}]}',
        "deletes.jsonl": json.dumps(jetstream(operation="delete")).encode(),
    }
    for file, content in files.items():
        (tmp_path / file).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(app_with(), ["score", *arguments, "--output", name])
    assert (done.exit_code, cause in done.stderr) == (2, True)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == files


def test_the_input_is_not_overwritten_through_standard_input(write_posts):
    with (path := write_posts([{"text": "a"}])).open() as file:
        done = moodstream("score", "-", "--output", path, stdin=file)
    assert (done.returncode, path.read_text()) == (2, '{"text": "a"}\n')
