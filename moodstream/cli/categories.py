"""`moodstream categories`"""

import json
from pathlib import Path
from typing import Annotated

import msgspec
import typer
import yaml

from moodstream.cli.options import reporting_errors, with_settings
from moodstream.cli.search import bring_up_to_date
from moodstream.cli.store_options import NOT_FOR_READING, opened
from moodstream.cli.terminal import print_stderr
from moodstream.errors import StartupError
from moodstream.feeds.unicode import printable
from moodstream.models.embedding.embedder import Embedder
from moodstream.store import categories as stored
from moodstream.store.counts import count_posts
from moodstream.store.filters import Filter
from moodstream.stream.settings import StoreSettings

MOST_FILE_BYTES = 2**20


@with_settings(StoreSettings, omit=NOT_FOR_READING)
def list_categories(settings: StoreSettings) -> None:
    """Print each category with its phrases."""
    with opened(settings) as store:
        for name, phrases in stored.listed(store).items():
            print(printable(f"{name}: {' | '.join(phrases)}"))


@with_settings(StoreSettings, omit=NOT_FOR_READING)
def add(
    settings: StoreSettings,
    name: Annotated[str, typer.Argument(help="Such as Baggage.")],
    phrases: Annotated[
        list[str], typer.Argument(help="A few phrases or example posts, each in quotes.")
    ],
) -> None:
    """Track a subject of your own, in past posts too. A name that exists gets these phrases."""
    with opened(settings, create=True) as store:
        stored.change(store, {name: phrases})
        bring_up_to_date(store, Embedder(settings.device, settings.threads), languages=False)
        with store.reading() as connection:
            count = count_posts(connection, Filter(categories=[name]))
    print_stderr(f"{name} has {count:,} of the stored posts")


@with_settings(StoreSettings, omit=NOT_FOR_READING)
def remove(settings: StoreSettings, names: Annotated[list[str], typer.Argument()]) -> None:
    """Stop tracking these categories."""
    with opened(settings) as store:
        stored.change(store, {}, names)
        bring_up_to_date(store, Embedder(settings.device, settings.threads), languages=False)


def read_categories(file: Path) -> stored.Listing:
    shape = 'a name with its phrases for each, as in {"Baggage": ["lost luggage", "damaged bag"]}'
    if file.stat().st_size > MOST_FILE_BYTES:
        raise StartupError(f"{file} is over the limit of {MOST_FILE_BYTES:,} bytes")
    try:
        # With this loader, "No" and "404" stay text. JSON may be indented by tabs, and YAML not.
        content = file.read_bytes()
        is_json = file.suffix.lower() == ".json"
        found = json.loads(content) if is_json else yaml.load(content, yaml.BaseLoader)
        listing = msgspec.convert(found, dict[str, list[str] | str])
    except (ValueError, yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        raise StartupError(f"{file} must hold {shape}: {' '.join(str(error).split())}") from None
    return stored.checked(
        {name: [own] if isinstance(own, str) else own for name, own in listing.items()}
    )


categories = typer.Typer(
    no_args_is_help=True, help="Show or change your own subjects, such as refunds."
)
for _name, _command in {"list": list_categories, "add": add, "remove": remove}.items():
    categories.command(_name)(reporting_errors(_command))
