"""The commands that follow watched terms."""

import typer

from moodstream.cli.options import reporting_errors
from moodstream.cli.tail import tail
from moodstream.cli.trends import trends

listening = typer.Typer()
for command in (tail, trends):
    listening.command()(reporting_errors(command))
