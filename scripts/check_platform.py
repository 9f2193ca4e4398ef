"""Stops an install where PyTorch or another library has no build. It runs on any Python 3."""

import platform
import sys


def check(system: str, machine: str, version: tuple) -> None:
    if not (system == "Linux" or (system, machine) == ("Darwin", "arm64")):
        sys.exit("moodstream needs Linux, or a Mac with Apple silicon. On Windows, use WSL")
    if not (3, 11) <= version < (3, 15):
        sys.exit("moodstream needs Python 3.11 to 3.14: give make PYTHON=python3.14")


if __name__ in ("__main__", "<run_path>"):
    check(platform.system(), platform.machine(), sys.version_info[:2])
