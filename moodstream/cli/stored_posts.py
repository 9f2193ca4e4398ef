"""`moodstream forget`, `correct` and `rescore`"""

import asyncio
from typing import Annotated

import typer

from moodstream.cli.options import with_settings
from moodstream.cli.store_options import NOT_FOR_READING, opened
from moodstream.cli.terminal import counter, print_stderr
from moodstream.errors import StartupError
from moodstream.store import corrections
from moodstream.store.erasing import scrub
from moodstream.store.forgetting import forget_posts
from moodstream.stream.settings import StoreSettings
from moodstream.stream.storing import judging
from moodstream.stream.storing.opening import follows_kafka, spread

SCRUB_TRIES = 3


@with_settings(StoreSettings, omit=NOT_FOR_READING)
def forget(
    settings: StoreSettings,
    ids: Annotated[list[str] | None, typer.Argument(help="The posts' ids.")] = None,
    author: Annotated[
        list[str] | None, typer.Option(help="All of this author's. Repeatable.")
    ] = None,
) -> None:
    """Remove posts from the store for good, and their words from reposts and alerts."""
    if not ids and not author:
        raise StartupError("give the posts' ids, or --author NAME")
    with opened(settings) as store:
        removals, count = forget_posts(store, ids or (), author or ())
        is_clean = any(scrub(store) for _ in range(SCRUB_TRIES))
        if removals and follows_kafka(store):
            try:
                asyncio.run(spread(settings, removals))
            except (StartupError, TimeoutError) as error:
                print_stderr(f"Other machines' stores were not told: {error}. Run this there too")
    print_stderr(f"Forgot {count:,} posts")
    if not is_clean:
        raise StartupError(
            "another program is reading the store, whose log still has the words; run this again"
        )


@with_settings(StoreSettings, omit=NOT_FOR_READING)
def correct(
    settings: StoreSettings,
    post_id: Annotated[str, typer.Argument(metavar="ID")],
    term: Annotated[str | None, typer.Option(help="Needed if the post has several.")] = None,
    label: Annotated[str | None, typer.Option(help="The right verdict.")] = None,
    irrelevant: Annotated[
        bool, typer.Option("--irrelevant", help="It is not about the term.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to the model's verdict.")] = False,
) -> None:
    """Overrule the verdict of one stored post. Counts follow, and `rescore` leaves it."""
    if (label is not None) + irrelevant + undo != 1:
        raise StartupError("give one of --label, --irrelevant and --undo")
    with opened(settings) as store, store.writing() as connection:
        corrections.correct(connection, post_id, term, label, undo=undo)


@with_settings(StoreSettings, omit=NOT_FOR_READING)
def rescore(settings: StoreSettings) -> None:
    """Score the stored posts again, with --post-model. Corrections stay. It resumes if stopped."""
    with opened(settings) as store, counter("Rescored") as bar:
        counts = asyncio.run(judging.rescore(store, settings, bar.update))
    if counts["kept"]:
        print_stderr(
            f"{counts['kept']:,} posts with media, or without all their words, stay as they were"
        )
    print_stderr(f"Rescored {counts['rescored']:,} posts; {counts['changed']:,} changed a label")
