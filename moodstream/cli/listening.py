"""The commands that follow watched terms."""

import typer

from moodstream.cli.options import reporting_errors
from moodstream.cli.report import report
from moodstream.cli.tail import tail
from moodstream.cli.terms import add, list_terms, remove
from moodstream.cli.trends import trends

listening = typer.Typer()
for command in (tail, trends, report):
    listening.command()(reporting_errors(command))
terms = typer.Typer(no_args_is_help=True, help="Show or change the terms that workers watch.")
for name, command in {"list": list_terms, "add": add, "remove": remove}.items():
    terms.command(name)(reporting_errors(command))
listening.add_typer(terms, name="terms")
