"""`moodstream terms`"""

import asyncio
from typing import Annotated

import typer

from moodstream.cli.options import READING_ONLY, reporting_errors, with_settings
from moodstream.cli.terminal import print_stderr
from moodstream.errors import StartupError
from moodstream.feeds.terms import Terms
from moodstream.feeds.unicode import printable
from moodstream.stream.settings import KafkaSettings
from moodstream.stream.trends.term_list import Plan, change_terms, with_terms, without_terms


@with_settings(KafkaSettings, omit=READING_ONLY)
def list_terms(settings: KafkaSettings) -> None:
    """Print the group's watched terms, one on a line."""
    _change(settings, lambda _: {})


@with_settings(KafkaSettings, omit=READING_ONLY)
def add(
    settings: KafkaSettings,
    terms: Annotated[list[str], typer.Argument(help="Such as 'united|@united|-united states'.")],
) -> None:
    """Watch these terms too. A term that is watched gets these spellings, and keeps its history."""
    _change(settings, with_terms(_parsed(terms)))


@with_settings(KafkaSettings, omit=READING_ONLY)
def remove(
    settings: KafkaSettings, terms: Annotated[list[str], typer.Argument(help="Their names.")]
) -> None:
    """Stop watching these terms. What has been counted stays."""
    _change(settings, without_terms(_parsed(terms).names))


def _parsed(listings: list[str]) -> Terms:
    try:
        terms = Terms(",".join(listings).encode().decode())
    except ValueError as error:
        raise StartupError(str(error)) from None
    if not terms:
        raise StartupError("give at least one term")
    return terms


def _change(settings: KafkaSettings, plan: Plan) -> None:
    definitions = asyncio.run(change_terms(settings, plan)).definitions
    for definition in definitions.values():
        print(printable(definition))
    if not definitions:
        print_stderr(f"The group {settings.group} watches no terms")


terms = typer.Typer(no_args_is_help=True, help="Show or change the terms that workers watch.")
for _name, _command in {"list": list_terms, "add": add, "remove": remove}.items():
    terms.command(_name)(reporting_errors(_command))
