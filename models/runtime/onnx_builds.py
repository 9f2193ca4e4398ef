"""The user's cache of ONNX builds: one for each model and kind of processor."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from moodstream.models.runtime.int8 import weight_steps
from moodstream.models.store.folder import ModelError, digest

# Raise it with any change to what a build holds.
BUILD_VERSION = 1
BUILDS_KEPT = 4


def find_build(model: Path) -> Path:
    """Builds it on first use. Workers that start together wait for one build."""
    identity = (BUILD_VERSION, digest(model), version("onnxruntime"), weight_steps())
    builds = user_cache_path("moodstream") / "engines"
    build = builds / hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
    if not build.is_dir():
        builds.mkdir(parents=True, exist_ok=True)
        with (builds / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not build.is_dir():
                _remove_old(builds)
                _export(model, build, lock.fileno())
    if os.access(build, os.W_OK):
        build.touch()
    return build


def _export(model: Path, build: Path, lock: int) -> None:
    done = subprocess.run(
        [sys.executable, "-P", "-m", "moodstream.models.runtime.onnx_export", model, build],
        stdout=subprocess.PIPE,
        text=True,
        pass_fds=[lock],  # it keeps the lock, should it outlive this process
        check=False,
    )
    if done.returncode:
        raise ModelError(done.stdout.strip() or f"its build ended with status {done.returncode}")


def _remove_old(builds: Path) -> None:
    folders = (found for found in builds.iterdir() if found.is_dir())
    for unused in sorted(folders, key=os.path.getmtime, reverse=True)[BUILDS_KEPT - 1 :]:
        shutil.rmtree(unused)
