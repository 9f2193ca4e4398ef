"""A model process: answers batches on an inherited socket, in order, until its parent goes."""

import os
import pickle
import socket
import sys
import threading
import traceback
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, BinaryIO

from moodstream.models.store.folder import ModelError
from moodstream.stream.host.engine import Engine
from moodstream.stream.host.protocol import HEADER, Fault
from moodstream.stream.settings import ScoringSettings

# Clips take whatever CPU the posts leave.
VIDEO_NICENESS = 10


def serve(requests: BinaryIO, replies: BinaryIO, role: str) -> None:
    settings: ScoringSettings = _receive(requests)
    try:
        engine = _load(role, settings)
        engine.check()
    except (ModelError, ValueError, OSError) as error:
        _send(replies, Fault(str(error)))
        return
    _send(replies, engine.ready)
    batches: SimpleQueue[Future[Any]] = SimpleQueue()
    threading.Thread(target=_prepare_all, args=(requests, engine, batches), daemon=True).start()
    while True:
        try:
            answer = engine.answer(batches.get().result())
        except Exception as error:
            # The place and the type, not the message, which may quote a post.
            place = traceback.extract_tb(error.__traceback__)[-1]
            fault = Fault(f"{type(error).__name__} in {place.name}")
        else:
            _send(replies, answer)
            continue
        # If even a good job fails now, the fault is the system's: this ends the process.
        engine.check()
        _send(replies, fault)


def _prepare_all(requests: BinaryIO, engine: Engine, batches: "SimpleQueue[Future[Any]]") -> None:
    try:
        while True:
            jobs, prepared = _receive(requests), Future[Any]()
            try:
                prepared.set_result(engine.prepare(jobs))
            except Exception as error:
                prepared.set_exception(error)
            batches.put(prepared)
    finally:
        os._exit(0)  # the parent has gone, and no one waits for the batch in progress


def _load(role: str, settings: ScoringSettings) -> Engine:
    # Imported here: only the video process needs PyAV and Whisper, and on a CPU torch itself.
    if role == "post":
        from moodstream.stream.host.post_engine import PostEngine

        return PostEngine(settings)
    os.nice(VIDEO_NICENESS)
    from moodstream.stream.host.video_engine import VideoEngine

    return VideoEngine(settings)


def _receive(channel: BinaryIO) -> Any:
    if len(header := channel.read(HEADER.size)) < HEADER.size:
        raise EOFError
    return pickle.loads(channel.read(HEADER.unpack(header)[0]))


def _send(channel: BinaryIO, message: object) -> None:
    body = pickle.dumps(message)
    channel.write(HEADER.pack(len(body)) + body)
    channel.flush()


if __name__ == "__main__":
    parent = socket.socket(fileno=int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        serve(parent.makefile("rb"), parent.makefile("wb"), sys.argv[2])
    os._exit(0)  # nothing is left to save, and torch takes a second to unload
