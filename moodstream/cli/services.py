"""`moodstream local` and `moodstream worker`"""

import logging
import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
import uvloop
from platformdirs import user_data_path

from moodstream.cli.options import with_settings
from moodstream.cli.terminal import print_stderr
from moodstream.stream.local.launcher import local_services
from moodstream.stream.logs import log_as_json
from moodstream.stream.service.supervisor import supervise
from moodstream.stream.settings import WorkerSettings


def interrupt_on_termination() -> None:
    """Make SIGTERM and a closed terminal unwind like Ctrl-C, so that services stop cleanly."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)


def local(
    kafka_port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 9092,
    redis_port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 6379,
    data_dir: Annotated[
        Path | None,
        typer.Option(help="Where topics and logs stay.", show_default="your user data folder"),
    ] = None,
) -> None:
    """Run single-node Apache Kafka and Redis on loopback, until interrupted."""
    folder = data_dir or user_data_path("moodstream") / "local"
    interrupt_on_termination()
    with (
        suppress(KeyboardInterrupt),
        local_services(folder, kafka_port, redis_port, print_stderr) as up,
    ):
        print(f"MOODSTREAM_BROKERS={up.brokers}\nMOODSTREAM_REDIS_URL={up.redis_url}", flush=True)
        print_stderr(f"Ready, with data in {folder}. Ctrl-C stops both.")
        while True:
            time.sleep(0.5)
            up.kafka.check_alive()
            up.redis.check_alive()


@with_settings(WorkerSettings, omit=["max_line_bytes"])
def worker(settings: WorkerSettings) -> None:
    """Score posts from Kafka. Creates missing topics. Run more workers to scale."""
    log_as_json()
    if settings.processes > 1:
        raise typer.Exit(supervise(settings))
    # Imported here, so that other commands start without Faust.
    from moodstream.stream.service.worker import Worker

    async def run() -> None:
        status = await Worker(settings).run()
        logging.shutdown()
        os._exit(status)  # a Faust thread that hangs must not keep a dead worker alive

    uvloop.run(run())
