"""The commands, under one name."""

import logging
from importlib.metadata import version
from typing import Annotated

import typer

from moodstream.cli.demo import demo
from moodstream.cli.evaluate import evaluate
from moodstream.cli.ingest import bluesky, mastodon
from moodstream.cli.listening import listening
from moodstream.cli.options import reporting_errors
from moodstream.cli.publish import publish
from moodstream.cli.replay import replay
from moodstream.cli.schema import schema
from moodstream.cli.score import score
from moodstream.cli.services import local, worker
from moodstream.cli.train import train

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (demo, local, worker, publish, score, replay, schema, train, evaluate):
    app.command()(reporting_errors(command))
app.add_typer(listening)
ingest = typer.Typer(no_args_is_help=True, help="Follow a live feed into the input topic.")
for command in (bluesky, mastodon):
    ingest.command()(reporting_errors(command))
app.add_typer(ingest, name="ingest")


def _print_version(asked: bool) -> None:
    if asked:
        print(version("moodstream"))
        raise typer.Exit


@app.callback()
def main(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Streaming sentiment for social media posts, on Kafka. Start with `moodstream demo`."""
    # aiokafka logs each failed connection; commands say the same once, in their own words.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
