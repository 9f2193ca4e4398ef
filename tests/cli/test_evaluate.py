import json

import pytest
from typer.testing import CliRunner

from moodstream.cli.app import app_with
from moodstream.cli.input_file import InputFile
from moodstream.cli.labelled import LabelledFile
from moodstream.cli.scorecards import show
from moodstream.errors import StartupError
from moodstream.feeds.limits import FeedOptions
from moodstream.records.results import Failure, Notice
from moodstream.train.scorecard import card_of
from tests.results import result

ROWS = """Says;Mood;targets;emotions
I love Acme, it is wonderful;1;Acme: positive | Absent: neutral;joy
I hate Acme, it is awful;NEGATIVE;Acme: positive;anger
This is terrible, the worst ever;1;;
Not labelled yet;;;
;1;;
"""


def labelled(path):
    return LabelledFile(InputFile(str(path), FeedOptions()), FeedOptions(), {})


@pytest.mark.slow
def test_a_spreadsheet_of_labels_gives_figures_a_matrix_and_the_mistakes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text(ROWS)
    flags = "--column=text=Says --column=label=Mood --label=1=Positive --output=out.json"
    done = CliRunner().invoke(app_with(), ["evaluate", "mine.csv", *flags.split()])
    found = json.loads((tmp_path / "out.json").read_text())
    assert (done.exit_code, "row 6: " in done.stderr) == (1, True)
    assert sorted(found["left_out"].values()) == [1, 1, 1]
    figures = found["sentiment"]["figures"]["shipped"]
    assert figures["accuracy"]["value"] == figures["macro_f1"]["value"] == pytest.approx(200 / 3)
    assert found["sentiment"]["confusion"]["shipped"] == [[1, 0, 0], [0, 0, 0], [1, 0, 1]]
    assert [(m["row"], m["term"]) for m in found["targets"]["mistakes"]["shipped"]] == [(3, "Acme")]
    assert found["emotions"]["cases"] == 2
    assert "66.7" in done.stdout
    assert "This is terrible" in done.stdout


def test_models_are_compared_on_the_posts_that_all_of_them_answer(write_posts, capsys):
    texts = ["[red]a[/red] \x1b[2J", "b", "c"]
    given = labelled(write_posts({"text": t, "label": "Positive", "sarcastic": 0} for t in texts))
    failed = Failure(id="3", error=Notice("unsupported", "no branch"), excerpt="")
    old = [result("negative", sarcasm=0.1), result("positive"), result("negative")]
    cases = given.cases([old, [result("positive"), result("positive"), failed]])
    assert [*cases] == ["sentiment"]
    show({"sentiment": card_of(cases["sentiment"], ["old", "[b]new"], 5)})
    shown = capsys.readouterr().out
    (accuracy,) = (line.split() for line in shown.splitlines() if line.startswith("accuracy"))
    assert accuracy[1::2][:3] == ["50.0", "100.0", "+50.0"]
    assert all(text in shown for text in ("2 posts", "[red]a[/red]", "[b]new"))
    assert "\x1b" not in shown


def test_labels_that_are_missing_or_no_class_are_named(write_posts):
    with pytest.raises(StartupError, match="--column label=HEADER"):
        labelled(write_posts([{"text": "a"}]))
    given = labelled(write_posts({"text": "a", "label": label} for label in ("Good", 0, 0)))
    with pytest.raises(StartupError, match=r"also has '0' \(row 2\)\. .*--label"):
        given.check_classes("mine", ["good", "bad"])
