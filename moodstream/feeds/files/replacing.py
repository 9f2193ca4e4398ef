"""Writing a file so that a failure leaves the old one as it was."""

import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The new file takes the place of the old, and its permissions, if the block ends well."""
    path = path.resolve()  # a link stays a link
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        with path.open("wb") as file:  # a pipe holds nothing to keep, and a read-only file raises
            yield file
        return
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with _removed_on_a_signal(partial), partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _removed_on_a_signal(file: Path) -> Iterator[None]:
    """These end a process without its `finally`. A program that handles them is left alone."""

    def end(number: int, _: object) -> None:
        file.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    is_main = threading.current_thread() is threading.main_thread()
    endings = (signal.SIGTERM, signal.SIGHUP) if is_main else ()
    unhandled = [number for number in endings if signal.getsignal(number) is signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, end)
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
