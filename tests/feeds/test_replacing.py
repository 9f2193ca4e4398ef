import signal
import subprocess
import sys

import pytest

from moodstream.feeds.files.replacing import replacing


def test_a_failure_leaves_the_folder_as_it_was(tmp_path):
    (old := tmp_path / "old").write_bytes(b"mine")
    for path in (old, tmp_path / "new"):
        with pytest.raises(KeyboardInterrupt), replacing(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt
    assert [(path, path.read_bytes()) for path in tmp_path.iterdir()] == [(old, b"mine")]


def test_a_private_file_stays_private_and_a_link_a_link(tmp_path):
    (old := tmp_path / "old").touch(0o600)
    (link := tmp_path / "link").symlink_to(old)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), old.read_bytes(), old.stat().st_mode & 0o777) == (
        True,
        b"new",
        0o600,
    )


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_hidden_file(tmp_path, ending):
    program = f"""
import pathlib, signal
from moodstream.feeds.files.replacing import replacing
signal.signal({ending:d}, signal.SIG_DFL)  # as it is unless the tests run under nohup
with replacing(pathlib.Path("out")) as file:
    signal.raise_signal({ending:d})
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -ending
    assert list(tmp_path.iterdir()) == []
