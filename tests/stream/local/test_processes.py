import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from moodstream.stream.local import processes
from tests.deployment import wait_for

PARENT = """
import os, pathlib, shutil, sys
from moodstream.stream.local.processes import Service
os.register_at_fork(before=lambda: os._exit(3))  # runs only if Python code would run in the fork
service = Service("sleep", [shutil.which("sleep"), "600"], pathlib.Path(sys.argv[1]), bool)
service.start()
print(service.process.pid, flush=True)
input()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a child of its parent's end")
def test_a_service_starts_with_no_code_in_the_fork_and_ends_with_its_parent(tmp_path):
    def has_ended():
        with suppress(psutil.NoSuchProcess):
            return child.status() == psutil.STATUS_ZOMBIE
        return True

    command = [sys.executable, "-c", PARENT, tmp_path / "log"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        wait_for(lambda: child.name() == "sleep")
        parent.kill()
    assert wait_for(has_ended)


def test_homebrews_java_is_found_off_the_path(tmp_path, monkeypatch):
    (tmp_path / "java").touch(0o755)
    monkeypatch.setattr(processes, "HOMEBREW_JAVA", [str(tmp_path)], raising=False)
    assert processes.find_program("java") == str(tmp_path / "java")
