import pytest
from typer.testing import CliRunner

from moodstream.cli.app import app_with
from moodstream.cli.tail import Filter
from moodstream.cli.terminal import Printer
from moodstream.stream.service.supervisor import share_out
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.trends.settings import notify_urls

RESULT = {
    "id": "at://did:plc:" + "a" * 200,
    "label": "positive",
    "score": 0.5,
    "modalities": ["text"],
    "warnings": [],
    "cached": False,
    "targets": [{"term": "Acme", "label": "negative"}, {"term": "Rival", "label": "positive"}],
}


@pytest.mark.parametrize(
    ("terms", "labels", "passes"),
    [
        (["acme"], [], True),
        (["other"], [], False),
        ([], ["negative"], False),
        (["acme"], ["negative"], True),
        (["acme"], ["positive"], False),
        (["acme,rival"], ["neutral", "Positive"], True),
    ],
)
def test_with_a_term_the_label_is_the_one_towards_it(terms, labels, passes):
    assert Filter(terms, labels).passes(RESULT) == passes


def test_an_id_is_shown_whole(capsys):
    Printer(table=True).show(RESULT)
    assert RESULT["id"] in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["tail", "--errors", "--label=negative"], "no term or label"),
        (["terms", "add", "united,-manchester"], "-manchester united"),
        (["worker", "--notify=json://localhost", "--notify=hunter2://hunter2"], "URL 2"),
    ],
)
def test_wrong_usage_names_the_cause_and_no_secret(arguments, named):
    done = CliRunner().invoke(app_with(), arguments)
    assert (done.exit_code, named in done.stderr, "hunter2" in done.output) == (2, True, False)


def test_each_of_several_processes_gets_every_endpoint():
    urls = ["json://localhost/a?x=1,2", "json://localhost/b", "json://localhost/c"]
    share, _ = share_out(WorkerSettings(notify="{}, {},{}".format(*urls), processes=2), 0, 2)
    assert notify_urls(WorkerSettings(notify=share["MOODSTREAM_NOTIFY"]).notify) == urls
