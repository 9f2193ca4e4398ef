"""The user's cache of models built for a CPU: one for each model and kind of processor."""

import fcntl
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import zlib
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from moodstream.models.runtime.overflow import weight_steps
from moodstream.models.store.errors import ModelError

# Raise it with any change to what a build holds.
BUILD_VERSION = 5
BUILDS_KEPT = 10
CHECKSUMS_FILE = "checksums.txt"
NOT_EXPORTABLE_STATUS = 3


class NotExportable(Exception):
    """Never cached: the cause may pass, or another release of a library may mend it."""


def find_build(program: str, identity: object, *sources: str) -> Path:
    """Builds it on first use, and again if damaged. Workers that start together share one build.

    `program` is a module whose `export` takes a folder and `sources`. It runs in a process of its
    own, so that torch's memory goes when it ends. `identity` changes with what `sources` hold.
    """
    libraries = version("onnxruntime"), version("ctranslate2")
    identity = (BUILD_VERSION, program, identity, libraries, weight_steps())
    builds = user_cache_path("moodstream") / "engines"
    build = builds / hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
    if not _is_whole(build):
        builds.mkdir(parents=True, exist_ok=True)
        with (builds / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_whole(build):
                shutil.rmtree(build, ignore_errors=True)
                build.mkdir()
                try:
                    _export(program, build, sources, lock.fileno())
                except BaseException:
                    shutil.rmtree(build)
                    raise
                (build / CHECKSUMS_FILE).write_bytes(_checksums(build))
                _remove_old(builds)
    if os.access(build, os.W_OK):
        build.touch()
    return build


def run_as_program(export: Callable[..., None]) -> None:
    try:
        export(Path(sys.argv[1]), *sys.argv[2:])
    except MemoryError:
        signal.raise_signal(signal.SIGKILL)  # as the kernel would
    except (ModelError, OSError, NotExportable) as error:
        print(error)
        sys.exit(NOT_EXPORTABLE_STATUS if isinstance(error, NotExportable) else 1)


def _is_whole(build: Path) -> bool:
    try:
        return (build / CHECKSUMS_FILE).read_bytes() == _checksums(build)
    except OSError:
        return False


def _checksums(build: Path) -> bytes:
    lines = []
    for path in sorted(set(build.iterdir()) - {build / CHECKSUMS_FILE}):
        checksum = 0
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                checksum = zlib.crc32(chunk, checksum)
        lines.append(f"{checksum:08x} {path.name}\n")
    return "".join(lines).encode()


def _export(program: str, build: Path, sources: Sequence[str], lock: int) -> None:
    done = subprocess.run(
        [sys.executable, "-P", "-m", program, build, *sources],
        stdout=subprocess.PIPE,
        text=True,
        pass_fds=[lock],  # it keeps the lock, should it outlive this process
        check=False,
    )
    if done.returncode < 0:
        raise MemoryError(f"its build was ended by signal {-done.returncode}")
    if done.returncode:
        kind = NotExportable if done.returncode == NOT_EXPORTABLE_STATUS else ModelError
        raise kind(done.stdout.strip() or f"its build ended with status {done.returncode}")


def _remove_old(builds: Path) -> None:
    folders = (found for found in builds.iterdir() if found.is_dir())
    for unused in sorted(folders, key=os.path.getmtime, reverse=True)[BUILDS_KEPT:]:
        shutil.rmtree(unused)
