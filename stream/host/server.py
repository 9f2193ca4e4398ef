"""A model process: answers requests on an inherited socket, side by side, until its parent goes."""

import ctypes
import multiprocessing
import os
import pickle
import signal
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

from moodstream.feeds.bugs import describe_error
from moodstream.models.store.errors import ModelError
from moodstream.stream.host.engine import Engine
from moodstream.stream.host.protocol import HEADER, ExpectPictures, Fault, Progress, Request
from moodstream.stream.lifetime import end_with_parent
from moodstream.stream.settings import ScoringSettings

# Clips take whatever CPU the posts leave.
VIDEO_NICENESS = 10
# More than the parent ever sends at once.
MOST_REQUESTS = 64

_LOADING_FAULTS = (ModelError, ValueError, OSError)
_sending = threading.Lock()


def serve(requests: BinaryIO, replies: BinaryIO, role: str) -> None:
    number, settings = _receive(requests)
    try:
        engine = _load(role, settings)
        engine.check()
    except _LOADING_FAULTS as error:
        _send(replies, number, Fault(str(error)))
        return
    _return_free_memory()
    _send(replies, number, engine.ready)
    threads = ThreadPoolExecutor(MOST_REQUESTS)
    while True:
        number, request = _receive(requests)
        reply = partial(_send, replies, number)
        if isinstance(request, ExpectPictures):
            threads.submit(_expect_pictures, engine, reply)
        else:
            threads.submit(_answer, engine, request, reply)


def _expect_pictures(engine: Engine, reply: Callable[[object], None]) -> None:
    try:
        engine.expects_pictures = engine.ready.reads_images
        engine.check()
    except Exception as error:
        engine.expects_pictures = False
        reply(Fault(str(error) if isinstance(error, _LOADING_FAULTS) else describe_error(error)))
    else:
        _return_free_memory()
        reply(engine.ready)


def _answer(engine: Engine, request: Request, reply: Callable[[object], None]) -> None:
    try:
        try:
            reply(engine.answer(request, partial(reply, Progress())))
            if request.alone:
                _return_free_memory()
            return
        except Exception as error:
            fault = Fault(describe_error(error))
        engine.check()
        reply(fault)
    except Exception as error:
        # Even a good job fails now, so the fault is the system's, and no record is to blame.
        print(
            f"The model fails on every post: {describe_error(error)}", file=sys.stderr, flush=True
        )
        os._exit(1)


def _load(role: str, settings: ScoringSettings) -> Engine:
    # Imported here: only the video process needs PyAV and Whisper, and on a CPU torch itself.
    if role == "post":
        from moodstream.stream.host.post_engine import PostEngine

        return PostEngine(settings)
    os.nice(VIDEO_NICENESS)
    from moodstream.stream.host.video_engine import VideoEngine

    return VideoEngine(settings)


def _return_free_memory() -> None:
    """Loading leaves 100 MB of holes and a huge picture 700 MB, which glibc would keep."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _receive(channel: BinaryIO) -> Any:
    if len(header := channel.read(HEADER.size)) < HEADER.size:
        raise EOFError
    return pickle.loads(channel.read(HEADER.unpack(header)[0]))


def _send(channel: BinaryIO, number: int, message: object) -> None:
    body = pickle.dumps((number, message))
    with _sending:
        channel.write(HEADER.pack(len(body)) + body)
        channel.flush()


if __name__ == "__main__":
    end_with_parent(signal.SIGKILL)  # a process that hangs never sees its socket close
    # Nothing forks. With any other method, libraries' locks are reported as leaked at the end.
    multiprocessing.set_start_method("fork")
    parent = socket.socket(fileno=int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        serve(parent.makefile("rb"), parent.makefile("wb"), sys.argv[2])
    os._exit(0)  # nothing is left to save, and torch takes a second to unload
