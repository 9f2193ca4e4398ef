"""Several workers on one machine, since one Faust process cannot fill a GPU or many cores."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping

from pydantic import SecretStr

from moodstream.models.runtime.hardware import allowed_cores, gpu_count
from moodstream.stream.local.processes import end_with_parent
from moodstream.stream.settings import WorkerSettings, split_address

log = logging.getLogger(__name__)

RESTART_PAUSE_SECONDS = 2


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
    workers = [_start(share) for share in shares]
    status = 0
    while not (stopping.is_set() or status):
        time.sleep(0.2)
        for at, worker in enumerate(workers):
            if worker.poll() == 2:  # wrong settings, which a restart cannot mend
                status = 2
            elif worker.returncode is not None and not stopping.is_set():
                log.warning("Worker %d ended with status %d; restarting it", at, worker.returncode)
                time.sleep(RESTART_PAUSE_SECONDS)
                workers[at] = _start(shares[at])
    for worker in workers:
        worker.terminate()
    for worker in workers:
        worker.wait()
    return status


def _start(share: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "moodstream", "worker"],
        env={**os.environ, **share},
        preexec_fn=end_with_parent,
    )


def _as_variables(settings: Mapping[str, object]) -> dict[str, str]:
    return {
        f"MOODSTREAM_{name.upper()}": v.get_secret_value() if isinstance(v, SecretStr) else str(v)
        for name, v in settings.items()
        if v is not None
    }
