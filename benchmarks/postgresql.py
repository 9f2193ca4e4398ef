"""A PostgreSQL server of one's own, on loopback, for tests and benchmarks."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from moodstream.stream.local.processes import LOOPBACK, Service, free_port


class Server(Service):
    def __init__(self, folder: Path) -> None:
        # Debian keeps the server's programs off the PATH.
        places = [*os.get_exec_path(), *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
        programs = (
            Path(shutil.which("initdb", path=os.pathsep.join(places)) or "initdb").resolve().parent
        )
        user = []
        if os.getuid() == 0:  # which it refuses to run as
            shutil.chown(folder, "nobody")
            user = [shutil.which("setpriv") or "", "--reuid=nobody", "--pdeathsig=QUIT"]
        data, self.address = folder / "data", f"{LOOPBACK}:{(port := free_port())}"
        options = [
            "--auth=trust",
            "--username=tester",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run(
            [*user, programs / "initdb", *options, data], check=True, capture_output=True, cwd="/"
        )
        command = [
            *user,
            f"{programs}/postgres",
            "-D",
            str(data),
            "-p",
            str(port),
            "-h",
            LOOPBACK,
            "-k",
            "",
        ]
        super().__init__("PostgreSQL", command, folder / "log", self._answers)

    def new_database(self) -> str:
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {(name := f'd{uuid.uuid4().hex}')}")
        return f"postgresql://tester@{self.address}/{name}"

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            self.process.send_signal(signal.SIGINT)  # SIGTERM would wait for its clients
        super().stop()

    def _connect(self) -> psycopg.Connection:
        return psycopg.connect(f"postgresql://tester@{self.address}/postgres", autocommit=True)

    def _answers(self) -> bool:
        with suppress(psycopg.OperationalError), self._connect():
            return True
        return False


@contextmanager
def local_postgresql() -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="moodstream-postgresql-") as folder:
        (server := Server(Path(folder))).start()
        try:
            server.wait_until_ready()
            yield server
        finally:
            server.stop()
