import pytest
from typer.testing import CliRunner

from moodstream.cli.app import app_with
from moodstream.cli.terminal import Printer
from moodstream.stream.local.processes import free_port
from moodstream.stream.settings import WorkerSettings
from tests.commands import moodstream, records
from tests.pictures import SUNSHINE


@pytest.mark.slow
def test_score_gives_one_record_a_post_in_order(write_posts, tmp_path):
    (tmp_path / "sun.png").write_bytes(SUNSHINE)
    (tmp_path / "elsewhere").mkdir()
    posts = [
        {"images": [{"path": "sun.png"}]},
        "{broken",
        "",
        {"id": 2**70, "text": "I hate it \ud83d", "meta": {"cut": "\ud83d"}},
        {"text": ""},
    ]
    done = moodstream("score", write_posts(posts), cwd=tmp_path / "elsewhere")
    image, broken, cut, empty = records(done)
    assert done.returncode == 1
    assert (image["id"], image["modalities"]) == ("1", ["image"])
    assert (broken["id"], broken["error"]["code"]) == ("row:2", "invalid_json")
    assert (cut["id"], cut["label"], cut["meta"]) == (str(2**70), "negative", {"cut": "\ud83d"})
    assert (empty["id"], empty["error"]["code"]) == ("row:5", "empty_post")


@pytest.mark.slow
def test_score_reads_standard_input_and_says_nothing_else():
    done = moodstream("score", "-", input='{"text": "I love it"}')
    assert (done.returncode, done.stderr) == (0, "")
    assert [record["label"] for record in records(done)] == ["positive"]


def test_a_folder_that_is_no_model_is_named(tmp_path):
    done = moodstream("score", "-", "--post-model", tmp_path, input='{"text": "a"}')
    assert done.returncode == 2
    assert "has no model.json" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "env", "named"),
    [
        (["score", "missing.jsonl"], {}, "missing.jsonl"),
        (["score", "-", "--batch-size", "0"], {}, "--batch-size"),
        (["score", "-"], {"MOODSTREAM_DEVICE": "tpu"}, "MOODSTREAM_DEVICE"),
        (["worker", "--http", "9464"], {}, "HOST:PORT"),
        (["worker", "--redis-url", "http://:hunter2@localhost"], {}, "--redis-url"),
        (["worker", "--errors-topic", "posts"], {}, "name of its own"),
        (["worker", "--allowed-networks", "all"], {}, "--allowed-networks"),
        (["tail", "--brokers", f"127.0.0.1:{free_port()}"], {}, "moodstream local"),
        (["worker", "--redis-url", "redis://:hunter2/x@localhost"], {}, "URL-encoded"),
        (["tail", "--sasl-password", "hunter2"], {}, "--sasl-username"),
        (["score"], {}, "--text"),
        (["score", "--text", "a", "--output", "a.pdf"], {}, ".csv"),
        (["score", __file__, "--output", __file__], {}, "overwrite"),
        (["score", __file__, "--column", "words=a"], {}, "not one of the fields"),
        (["ingest", "bluesky", "--jetstream-url", "127.0.0.1"], {}, "wss://"),
    ],
    ids=range(15),
)
def test_wrong_usage_exits_2_and_names_the_cause(arguments, env, named):
    done = CliRunner().invoke(app_with(), arguments, env=env)
    assert done.exit_code == 2
    assert named in done.stderr
    assert "hunter2" not in done.output


def test_an_empty_variable_turns_the_cache_off_and_a_flag_beats_it(monkeypatch):
    monkeypatch.setenv("MOODSTREAM_REDIS_URL", "")
    assert WorkerSettings().redis_url == ""
    assert WorkerSettings(redis_url="redis://cache").redis_url == "redis://cache"


def test_users_text_stays_text_in_a_table(capsys):
    result = {
        "id": "\x1b[2J",
        "label": "neutral",
        "score": None,
        "modalities": ["text"],
        "warnings": [],
        "cached": False,
    }
    Printer(table=True).show(result, "[red]a[/red] :smile: \x1b]0;b\x07\n\u202e\ud83d")
    _, row = capsys.readouterr().out.splitlines()
    assert "[red]a[/red] :smile:" in row
    assert row.isprintable()
