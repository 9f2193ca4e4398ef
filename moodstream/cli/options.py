"""Turns a settings class into a command's flags."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Annotated, Any, get_args

import typer
from pydantic import ValidationError

from moodstream.cli.terminal import print_stderr
from moodstream.errors import StartupError
from moodstream.feeds.files.entries import FileError
from moodstream.feeds.limits import FeedOptions, Limits
from moodstream.stream.settings import Settings

Command = Callable[..., None]
# Flags that mean nothing to a command that neither scores posts nor packs them.
READING_ONLY = [*FeedOptions.model_fields, "media_folder"]
_METAVARS: dict[object, str] = {int: "N", int | None: "N", float: "N", bool: "true|false"}


def with_settings(kind: type[Settings], omit: Collection[str] = ()) -> Callable[[Command], Command]:
    """Replace a command's `settings` parameter with a flag for each field of `kind`."""
    names = [name for name in kind.model_fields if name not in omit]
    names.sort(key=lambda name: (name in Limits.model_fields, name in FeedOptions.model_fields))

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            flags = {name: value for name in names if (value := arguments.pop(name)) is not None}
            flags = {name: " ".join(v) if isinstance(v, list) else v for name, v in flags.items()}
            command(settings=_validate(kind, flags), **arguments)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
        signature = inspect.Signature([*own, *(_flag(kind, name) for name in names)])
        run.__signature__ = signature  # type: ignore[attr-defined]
        run.__annotations__ = {name: p.annotation for name, p in signature.parameters.items()}
        return run

    return decorate


def reporting_errors(command: Command) -> Command:
    """Show a fault that the user can mend as one message, with exit status 2."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            command(**arguments)
        except BrokenPipeError:
            raise  # Typer ends quietly when the reader of a pipe has had enough
        except Exception as error:
            from aiokafka.errors import KafkaError  # here, since `score` starts without it

            if not isinstance(error, StartupError | FileError | OSError | KafkaError):
                raise
            print_stderr(f"Error: {error}")
            raise typer.Exit(2) from None

    return run


def _flag(kind: type[Settings], name: str) -> inspect.Parameter:
    field = kind.model_fields[name]
    choices = [choice for choice in get_args(field.annotation) if isinstance(choice, str)]
    option = typer.Option(
        help=field.description,
        metavar="|".join(choices) or _METAVARS.get(field.annotation, "TEXT"),
        show_default=str(field.default) if field.default or field.default == 0 else False,
        rich_help_panel=f"{'Limits' if name in Limits.model_fields else 'Settings'}"
        " (--some-name is also MOODSTREAM_SOME_NAME)",
    )
    value = list[str] if field.json_schema_extra == {"repeatable": True} else str
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[value | None, option],
    )


def _validate(kind: type[Settings], flags: dict[str, Any]) -> Settings:
    try:
        return kind(**flags)
    except ValidationError as error:
        # Without the value: it may hold a password.
        faults = []
        for fault in error.errors():
            names = (
                f"--{n.replace('_', '-')} (MOODSTREAM_{n.upper()}): "
                for n in map(str, fault["loc"][:1])
            )
            faults.append("".join(names) + fault["msg"].removeprefix("Value error, "))
        raise StartupError("\n".join(faults)) from None
