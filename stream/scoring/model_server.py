"""A model process: answers batches on an inherited socket until its parent goes."""

import os
import pickle
import socket
import sys
import traceback
from contextlib import suppress
from io import BufferedRWPair
from typing import Any

from models.folder import ModelError
from stream.scoring.engine import Engine
from stream.scoring.post_engine import PostEngine
from stream.scoring.protocol import HEADER, Fault
from stream.settings import ScoringSettings

# Clips take whatever CPU the posts leave.
VIDEO_NICENESS = 10


def serve(channel: BufferedRWPair, role: str) -> None:
    settings: ScoringSettings = _receive(channel)
    try:
        engine = _load(role, settings)
        engine.check()
    except (ModelError, ValueError, OSError) as error:
        _send(channel, Fault(str(error)))
        return
    _send(channel, engine.ready)
    while True:
        jobs = _receive(channel)
        try:
            answer = engine.answer(jobs)
        except Exception as error:
            # The place and the type, not the message, which may quote a post.
            place = traceback.extract_tb(error.__traceback__)[-1]
            fault = Fault(f"{type(error).__name__} in {place.name}")
        else:
            _send(channel, answer)
            continue
        # If even a good job fails now, the fault is the system's: this ends the process.
        engine.check()
        _send(channel, fault)


def _load(role: str, settings: ScoringSettings) -> Engine:
    if role == "post":
        return PostEngine(settings)
    os.nice(VIDEO_NICENESS)
    from stream.scoring.video_engine import VideoEngine  # only this process needs PyAV and Whisper

    return VideoEngine(settings)


def _receive(channel: BufferedRWPair) -> Any:
    if len(header := channel.read(HEADER.size)) < HEADER.size:
        raise EOFError
    return pickle.loads(channel.read(HEADER.unpack(header)[0]))


def _send(channel: BufferedRWPair, message: object) -> None:
    body = pickle.dumps(message)
    channel.write(HEADER.pack(len(body)) + body)
    channel.flush()


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(socket.socket(fileno=int(sys.argv[1])).makefile("rwb"), sys.argv[2])
    os._exit(0)  # nothing is left to save, and torch takes a second to unload
