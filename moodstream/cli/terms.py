"""`moodstream terms`"""

import asyncio
from collections.abc import Callable
from typing import Annotated

import typer

from moodstream.cli.options import READING_ONLY, reporting_errors, with_settings
from moodstream.cli.terminal import print_stderr
from moodstream.errors import StartupError
from moodstream.feeds.folding import folded
from moodstream.feeds.terms import Terms, term_key
from moodstream.feeds.unicode import printable
from moodstream.stream.settings import KafkaSettings
from moodstream.stream.trends.term_list import Listed, create_terms_topic, term_list


@with_settings(KafkaSettings, omit=READING_ONLY)
def list_terms(settings: KafkaSettings) -> None:
    """Print the group's watched terms, one on a line."""
    asyncio.run(_change(settings, lambda _: {}))


@with_settings(KafkaSettings, omit=READING_ONLY)
def add(
    settings: KafkaSettings,
    terms: Annotated[list[str], typer.Argument(help="Such as 'united|@united|-united states'.")],
) -> None:
    """Watch these terms too. A term that is watched gets these spellings, and keeps its history."""
    definitions = _parsed(terms).definitions

    def added(watched: Terms) -> dict[str, str | None]:
        known = {term_key(name): name for name in watched.names}
        return {
            (name := known.get(term_key(given), given)): definition.replace(given, name, 1)
            for given, definition in definitions.items()
        }

    asyncio.run(_change(settings, added))


@with_settings(KafkaSettings, omit=READING_ONLY)
def remove(
    settings: KafkaSettings, terms: Annotated[list[str], typer.Argument(help="Their names.")]
) -> None:
    """Stop watching these terms. What has been counted stays."""
    names = _parsed(terms).names

    def removed(watched: Terms) -> dict[str, str | None]:
        known = {folded(name): name for name in watched.names} | {n: n for n in watched.names}
        if unknown := [name for name in names if not {name, folded(name)} & known.keys()]:
            raise StartupError(f"{unknown[0]!r} is not watched; see `moodstream terms list`")
        return {known.get(name) or known[folded(name)]: None for name in names}

    asyncio.run(_change(settings, removed))


def _parsed(listings: list[str]) -> Terms:
    try:
        terms = Terms(",".join(listings).encode().decode())
    except ValueError as error:
        raise StartupError(str(error)) from None
    if not terms:
        raise StartupError("give at least one term")
    return terms


async def _change(settings: KafkaSettings, plan: Callable[[Terms], dict[str, str | None]]) -> None:
    """`plan` gives each name its new definition, or None to stop watching it."""
    await create_terms_topic(settings)
    async with term_list(settings) as listed:
        flags = {name: entry.flag for name, entry in listed.entries.items()}
        await listed.change(
            {
                name: Listed(watched=definition, flag=flags.get(name), by_command=True)
                for name, definition in plan(listed.terms).items()
            }
        )
        for definition in (definitions := listed.terms.definitions).values():
            print(printable(definition))
        if not definitions:
            print_stderr(f"The group {settings.group} watches no terms")


terms = typer.Typer(no_args_is_help=True, help="Show or change the terms that workers watch.")
for _name, _command in {"list": list_terms, "add": add, "remove": remove}.items():
    terms.command(_name)(reporting_errors(_command))
