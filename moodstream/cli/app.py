"""The commands, under one name."""

import logging
from collections.abc import Iterable
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from moodstream.cli.options import reporting_errors

# Each command's module in this package, whose function has its name.
COMMANDS = {
    "demo": "demo",
    "up": "serve",
    "serve": "serve",
    "local": "services",
    "worker": "services",
    "publish": "publish",
    "score": "score",
    "replay": "replay",
    "schema": "schema",
    "train": "train",
    "evaluate": "evaluate",
    "tail": "tail",
    "trends": "trends",
    "report": "report",
    "import": "importing",
    "search": "search",
    "correct": "stored_posts",
    "forget": "stored_posts",
    "rescore": "stored_posts",
    "terms": "terms",
    "categories": "categories",
    "ingest": "ingest",
}
_RESERVED = {"import": "import_files"}


def app_with(names: Iterable[str] = COMMANDS) -> typer.Typer:
    """Importing every command takes twice as long as importing one."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_before_any)
    for name in names:
        found = getattr(import_module(f"{__package__}.{COMMANDS[name]}"), _RESERVED.get(name, name))
        if isinstance(found, typer.Typer):
            app.add_typer(found, name=name)
        else:
            app.command(name)(reporting_errors(found))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(version("moodstream"))
        raise typer.Exit


def _before_any(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Streaming sentiment for social media posts, on Kafka. Start with `moodstream demo`."""
    # aiokafka logs each failed connection; commands say the same once, in their own words.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
