import os
import signal
import subprocess
import sys
from ipaddress import ip_address

import psutil
import pytest

from tests.commands import moodstream

pytestmark = pytest.mark.slow


def test_local_listens_on_loopback_stops_cleanly_and_keeps_its_topics(tmp_path):
    folder = tmp_path / "données à part"
    command = [
        sys.executable,
        "-m",
        "moodstream",
        "local",
        "--kafka-port=0",
        "--redis-port=0",
        f"--data-dir={folder}",
    ]
    for run, stop in enumerate((signal.SIGINT, signal.SIGTERM), start=1):
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as local:
            try:
                env = dict(local.stdout.readline().strip().split("=") for _ in range(2))
                children = psutil.Process(local.pid).children()
                listeners = [
                    c for child in children for c in child.net_connections() if c.status == "LISTEN"
                ]
                assert len(listeners) == 3
                assert all(ip_address(c.laddr.ip).is_loopback for c in listeners)
                assert (
                    moodstream(
                        "publish", "-", input='{"text": "a"}', env=os.environ | env
                    ).returncode
                    == 0
                )
                kcat = ["kcat", "-q", "-C", "-e", "-t", "posts", "-b", env["MOODSTREAM_BROKERS"]]
                assert len(subprocess.check_output(kcat).splitlines()) == run
            finally:
                local.send_signal(stop)
        assert local.returncode == 0
        assert not any(child.is_running() for child in children)


def test_a_port_in_use_is_named(services, tmp_path):
    port = services.brokers.split(":")[1]
    done = moodstream("local", "--kafka-port", port, "--redis-port=0", "--data-dir", tmp_path)
    assert (done.returncode, f"port {port}" in done.stderr) == (2, True)


def test_missing_programs_are_named_in_one_message(tmp_path):
    done = moodstream("demo", env=os.environ | {"PATH": str(tmp_path)})
    assert done.returncode == 2
    assert all(program in done.stderr for program in ("Java", "Maven", "redis-server"))
