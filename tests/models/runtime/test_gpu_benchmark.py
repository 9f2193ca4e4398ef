import sys

import pytest

from benchmarks.gpu_cases import Cases


def worker_rows(case="The worker's path"):
    return dict(dict(Cases(toy=True).all())[case])


@pytest.mark.slow
def test_a_clip_is_timed():
    assert list(worker_rows("A clip of 4 s, from its file to its result")) == ["the shipped models"]


@pytest.mark.slow
def test_the_workers_path_runs_without_the_hub(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert list(worker_rows()) == ["2 text posts", "2 screenshots, read on the CPU"]


def test_a_machine_without_the_libraries_says_what_was_not_run(monkeypatch):
    monkeypatch.delitem(sys.modules, "benchmarks.gpu_worker", raising=False)
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert list(worker_rows()) == ["NOT RUN, for want of tokenizers"]
