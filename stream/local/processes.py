"""Child processes that log to a file and never outlive their parent."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from moodstream.errors import StartupError
from moodstream.stream.lifetime import tied_to_parent

LOOPBACK = "127.0.0.1"
STOP_SECONDS = 30
# Homebrew leaves these off the PATH, where macOS has a `java` that only says it is missing.
HOMEBREW_JAVA = ("/opt/homebrew/opt/openjdk/bin", "/home/linuxbrew/.linuxbrew/opt/openjdk/bin")


def find_program(name: str) -> str:
    if path := shutil.which(name, path=os.pathsep.join([*HOMEBREW_JAVA, *os.get_exec_path()])):
        return path
    raise StartupError(
        f"`{name}` is not on PATH. Local Kafka and Redis need Java 17 or later, Maven and "
        "redis-server: `apt install default-jre-headless maven redis-server`, or "
        "`brew install maven redis`"
    )


def free_port(port: int = 0) -> int:
    """Check that `port` is free, or find one that is."""
    try:
        with socket.create_server((LOOPBACK, port)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise StartupError(f"port {port} cannot be used: {error.strerror}") from None


class Service:
    def __init__(
        self,
        name: str,
        command: Sequence[str],
        log: Path,
        is_ready: Callable[[], bool],
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.name, self.log = name, log
        self._command, self._is_ready, self._env = command, is_ready, env
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def process(self) -> "subprocess.Popen[bytes]":
        assert self._process is not None
        return self._process

    def start(self) -> None:
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                tied_to_parent(self._command),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._env,
                start_new_session=True,  # Ctrl-C reaches only the parent, which stops them in order
            )

    def wait_until_ready(self, seconds: float = 120) -> None:
        deadline = time.monotonic() + seconds
        while not self._is_ready():
            self.check_alive()
            if time.monotonic() > deadline:
                raise StartupError(
                    f"{self.name} was not ready in {seconds:g} s:\n{self._log_tail()}"
                )
            time.sleep(0.1)

    def check_alive(self) -> None:
        if (status := self.process.poll()) is not None:
            raise StartupError(f"{self.name} ended with status {status}:\n{self._log_tail()}")

    def stop(self) -> None:
        if self._process is None:
            return
        self._process.terminate()
        try:
            self._process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _log_tail(self) -> str:
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-15:])


def accepts_connections(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
