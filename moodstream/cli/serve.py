"""`moodstream serve` and `moodstream up`"""

import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer
import uvicorn
from platformdirs import user_data_path
from pydantic import SecretStr

from moodstream.analysis.times import zone_named
from moodstream.cli.importing import Layout, load_files, name_of, open_files
from moodstream.cli.input_file import (
    AboutOption,
    ColumnsOption,
    EncodingOption,
    FormatOption,
    RecordsOption,
    SheetOption,
)
from moodstream.cli.options import with_settings
from moodstream.cli.services import interrupt_on_termination
from moodstream.cli.store_options import OrderOption, TextsOption
from moodstream.cli.terminal import print_stderr
from moodstream.errors import StartupError, StoreError
from moodstream.feeds.terms import Terms
from moodstream.importing.loader import LoadOptions
from moodstream.store.alerts import find_alerts
from moodstream.store.database import Store
from moodstream.store.terms import track
from moodstream.stream.local.launcher import LocalWorker, local_services
from moodstream.stream.local.processes import Service
from moodstream.stream.logs import log_as_json
from moodstream.stream.settings import KafkaSettings, WorkerSettings, as_text, split_address
from moodstream.stream.trends.settings import TrendOptions
from moodstream.web.app import build_app
from moodstream.web.services import Services
from moodstream.web.settings import ServeSettings

# A first start downloads the backbones.
MODEL_SECONDS = 3600


class UpSettings(ServeSettings, TrendOptions):
    pass


@with_settings(ServeSettings, omit=["keep_days", "keep_unnamed_days", "store_max_gb"])
def serve(
    settings: ServeSettings,
    files: Annotated[
        list[str] | None, typer.Argument(help="Posts, or what `score` wrote. With none, the store.")
    ] = None,
    date_order: OrderOption = None,
    texts: TextsOption = None,
    form: FormatOption = None,
    columns: ColumnsOption = None,
    records: RecordsOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    about: AboutOption = None,
) -> None:
    """Run the web app and the HTTP API, on the store or on files. It needs no services."""
    interrupt_on_termination()
    zone, layout = (
        zone_named(settings.timezone),
        Layout(form, columns, records, encoding, sheet, about, texts),
    )
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        listener = stack.enter_context(_listen(settings.http))
        sources, notes = open_files(files or (), settings, layout), []
        # With both files and --store, they are imported, and corrections last.
        is_temporary = not settings.keeps_history or bool(sources and settings.store is None)
        store = stack.enter_context(
            Store.temporary() if is_temporary else Store(settings.store_location)
        )
        if sources:
            notes = load_files(
                store, settings, sources, layout, LoadOptions(zone, date_order)
            ).notes
            find_alerts(store)
        else:
            with store.writing() as connection:
                track(connection, Terms(settings.terms), watched=False)
        services = Services(
            settings, store, ", ".join(map(name_of, sources)) or "the store", is_temporary
        )
        services.notes = [
            *notes,
            *(["Corrections last until the server stops."] if is_temporary else []),
        ]
        _run(services, listener)


@with_settings(UpSettings, omit={*KafkaSettings.model_fields, "app_url"} - {"media_folder"})
def up(
    settings: UpSettings,
    kafka_port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 9092,
    redis_port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 6379,
    data_dir: Annotated[
        Path | None,
        typer.Option(
            help="Where topics, logs and the store stay.", show_default="your user data folder"
        ),
    ] = None,
) -> None:
    """Run local Kafka and Redis, a worker and the web app, until interrupted."""
    if not settings.keeps_history:
        raise StoreError("the app needs a store; --store must not be empty")
    folder = data_dir or user_data_path("moodstream") / "local"
    interrupt_on_termination()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        listener = stack.enter_context(_listen(settings.http))
        local = stack.enter_context(local_services(folder, kafka_port, redis_port, print_stderr))
        own: dict[str, object] = {"brokers": local.brokers}
        if settings.store is None and (data_dir or not kafka_port):
            own["store"] = SecretStr(str(folder.resolve() / "posts.sqlite"))
        settings = settings.model_copy(update=own)
        given = {
            name: getattr(settings, name)
            for name in settings.model_fields_set & WorkerSettings.model_fields.keys()
        }
        given = {
            name: as_text(value)
            for name, value in given.items()
            if name != "http" and value is not None
        }
        worker = LocalWorker(
            folder / "worker.log", given | {"redis_url": local.redis_url, "app_url": _url(listener)}
        )
        print_stderr(
            f"Starting a worker, which logs to {worker.log}. The first start downloads its model"
        )
        stack.callback(worker.stop)
        worker.start()
        worker.wait_until_ready(MODEL_SECONDS)
        store = stack.enter_context(Store(settings.store_location))
        if kafka_port != 9092 or "store" in own:
            print_stderr(f"For other commands: --brokers {local.brokers} --store {store.name}")
        _run(
            Services(settings, store, "the store", False),
            listener,
            [local.kafka, local.redis, worker],
        )


def _listen(address: str) -> socket.socket:
    host, port = split_address(address)
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise StartupError(f"--http {address}: {error.strerror}") from None


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def _run(services: Services, listener: socket.socket, needed: list[Service] | None = None) -> None:
    """Until a signal, or until a service that is `needed` ends."""

    async def check() -> None:
        server.should_exit |= any(service.process.poll() is not None for service in needed or ())

    log_as_json()
    config = uvicorn.Config(
        build_app(services),
        log_config=None,
        access_log=False,  # a URL holds what people search for
        server_header=False,
        timeout_graceful_shutdown=5,
        callback_notify=check,
        timeout_notify=1,
    )
    server = uvicorn.Server(config)
    print(_url(listener), flush=True)
    print_stderr("Open that address in a browser. Ctrl-C stops.")
    server.run([listener])
    for service in needed or ():
        service.check_alive()
