import subprocess
import threading

import pytest

from moodstream.errors import ModelCrashed, StartupError
from moodstream.stream.service import supervisor
from moodstream.stream.service.supervisor import keep_running, share_out
from moodstream.stream.service.worker import exit_status
from moodstream.stream.settings import WorkerSettings


def column(shares, name):
    return [share.get(name) for share in shares]


def test_workers_are_spread_over_the_visible_gpus_the_cores_and_ports(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    settings = WorkerSettings(processes=3, sasl_username="u", sasl_password="secret")
    shares = share_out(settings, gpus=2, cores=8)
    assert column(shares, "CUDA_VISIBLE_DEVICES") == ["4", "6", "4"]
    assert column(shares, "MOODSTREAM_THREADS") == ["2", "3", "3"]
    assert column(shares, "MOODSTREAM_HTTP") == [f"127.0.0.1:{9464 + at}" for at in range(3)]
    assert column(shares, "MOODSTREAM_SASL_PASSWORD") == ["secret"] * 3


def test_a_chosen_device_is_kept():
    shares = share_out(WorkerSettings(processes=2, device="cuda:1"), gpus=2, cores=1)
    assert column(shares, "CUDA_VISIBLE_DEVICES") == [None, None]
    assert column(shares, "MOODSTREAM_DEVICE") == ["cuda:1"] * 2


def test_only_a_fault_that_a_restart_cannot_mend_gives_status_2():
    faults = (None, ModelCrashed("out of memory"), RuntimeError(), StartupError("no such model"))
    assert [exit_status(fault) for fault in faults] == [0, 1, 1, 2]


@pytest.mark.parametrize(
    ("status", "pauses"), [(1, [0.01, 0.02, 0.03]), (2, [0.03, 0.03, 0.03])], ids=["1", "2"]
)
def test_a_failing_worker_is_restarted_while_its_sibling_goes_on(
    status, pauses, monkeypatch, caplog
):
    monkeypatch.setattr(supervisor, "FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(supervisor, "LONGEST_PAUSE_SECONDS", 0.03)
    stopping, healthy, seen = threading.Event(), subprocess.Popen(["sleep", "600"]), []

    def start_failing():
        seen.append(healthy.poll())
        if len(seen) == 4:
            stopping.set()
        return subprocess.Popen(["sh", "-c", f"exit {status}"])

    assert keep_running([lambda: healthy, start_failing], stopping) == 0
    assert seen == [None] * 4
    assert [record.args for record in caplog.records] == [(1, status, pause) for pause in pauses]


def test_settings_that_fail_every_worker_end_the_supervisor():
    starts = [
        lambda wait=w: subprocess.Popen(["sh", "-c", f"sleep {wait}; exit 2"]) for w in (0, 1)
    ]
    assert keep_running(starts, threading.Event()) == 2
