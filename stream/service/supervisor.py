"""Several workers on one machine, since one Faust process cannot fill a GPU or many cores."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from moodstream.models.runtime.hardware import allowed_cores, gpu_count
from moodstream.stream.lifetime import tied_to_parent
from moodstream.stream.settings import WorkerSettings, as_text, split_address

log = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 2
LONGEST_PAUSE_SECONDS = 60
STEADY_SECONDS = 300  # a worker that ran this long starts again with the first pause
WRONG_SETTINGS = 2

Start = Callable[[], "subprocess.Popen[bytes]"]


def share_out(settings: WorkerSettings, gpus: int, cores: int) -> list[dict[str, str]]:
    """The environment that each worker gets on top of this process's."""
    given = {name: getattr(settings, name) for name in settings.model_fields_set}
    host, port = split_address(settings.http)
    count, visible = settings.processes, os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = visible.split(",")[:gpus] if visible else [str(card) for card in range(gpus)]
    shares = []
    for at in range(count):
        own = given | {
            "processes": 1,
            "http": f"[{host}]:{port + at}" if ":" in host else f"{host}:{port + at}",
            "threads": settings.threads or max((cores + at) // count, 1),
        }
        shares.append(_as_variables(own))
        if cards and settings.device in ("auto", "cuda"):
            # Not `cuda:N`: a process that sees every card takes memory on the first.
            shares[-1]["CUDA_VISIBLE_DEVICES"] = cards[at % len(cards)]
    return shares


def supervise(settings: WorkerSettings) -> int:
    """Keep the workers running until a signal. Returns the exit status."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    shares = share_out(settings, gpu_count(), allowed_cores())
    return keep_running([partial(_start, share) for share in shares], stopping)


def keep_running(starts: Sequence[Start], stopping: threading.Event) -> int:
    """Status 2 from one worker may be a passing fault. Only from all at once is it final."""
    places = [_Place(number, start) for number, start in enumerate(starts)]
    while not stopping.wait(0.2):
        if all(place.worker.poll() == WRONG_SETTINGS for place in places):
            return WRONG_SETTINGS
        for place in places:
            place.restart_when_due()
    for place in places:
        place.worker.terminate()
    for place in places:
        place.worker.wait()
    return 0


class _Place:
    """One worker and its successors."""

    def __init__(self, number: int, start: Start) -> None:
        self._number, self._start, self._pause = number, start, 0.0
        self._due: float | None
        self._launch()

    def restart_when_due(self) -> None:
        if (status := self.worker.poll()) is None:
            return
        now = time.monotonic()
        if self._due is None:
            steady = now - self._launched > STEADY_SECONDS
            self._pause = max(0 if steady else 2 * self._pause, FIRST_PAUSE_SECONDS)
            # After status 2 it stays down long enough for the others to show if they fail alike.
            if status == WRONG_SETTINGS or self._pause > LONGEST_PAUSE_SECONDS:
                self._pause = LONGEST_PAUSE_SECONDS
            self._due = now + self._pause
            message = "Worker %d ended with status %d; restarting it in %g s"
            log.warning(message, self._number, status, self._pause)
        elif now >= self._due:
            self._launch()

    def _launch(self) -> None:
        self.worker, self._launched = self._start(), time.monotonic()
        self._due = None


def _start(share: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-P", "-m", "moodstream", "worker"]
    return subprocess.Popen(tied_to_parent(command), env={**os.environ, **share})


def _as_variables(settings: Mapping[str, object]) -> dict[str, str]:
    return {
        f"MOODSTREAM_{name.upper()}": as_text(v) for name, v in settings.items() if v is not None
    }
