"""The flags that the store's commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from moodstream.analysis.times import WHEN
from moodstream.cli.options import READING_ONLY
from moodstream.cli.terminal import counter
from moodstream.feeds.dates import Order
from moodstream.store.database import Store
from moodstream.stream.settings import StoreSettings
from moodstream.stream.storing.opening import open_store

_KAFKA_ONLY = ["max_record_bytes", "media_folder", "partitions", "replicas"]
_KEEPING = ["keep_days", "keep_unnamed_days", "store_max_gb", "excerpt_chars"]
_SCORING = ["video_model", "image_text", "see_every_picture", "allowed_networks", "terms"]
NOT_FOR_IMPORTING = _KAFKA_ONLY
NOT_FOR_READING = [*READING_ONLY, *_KAFKA_ONLY, *_KEEPING, *_SCORING]

SinceOption = Annotated[str | None, typer.Option(help=f"From {WHEN}.")]
UntilOption = Annotated[str | None, typer.Option(help="Likewise, up to before it.")]
ZoneOption = Annotated[str, typer.Option(help="Of times that name none, such as Europe/Paris.")]
OrderOption = Annotated[
    Order | None, typer.Option(help="For dates such as 01/02/2026, if the file leaves it open.")
]
TextsOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="The posts, for results without their text.")
]
LangOption = Annotated[list[str] | None, typer.Option(help="Only this language, such as es.")]
SourceOption = Annotated[list[str] | None, typer.Option(help="Only this source, such as reddit.")]
AuthorOption = Annotated[list[str] | None, typer.Option(help="Only this author.")]
CategoryOption = Annotated[list[str] | None, typer.Option(help="Only this category.")]


@contextmanager
def opened(settings: StoreSettings, *, create: bool = False) -> Iterator[Store]:
    with (
        counter("Checked for new terms") as bar,
        open_store(settings, create=create, progress=bar.update) as store,
    ):
        bar.close()
        yield store


def listed(given: list[str] | None) -> list[str]:
    """A flag may be repeated, or hold several values between commas."""
    return [part.strip() for value in given or () for part in value.split(",") if part.strip()]
