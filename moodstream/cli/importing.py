"""`moodstream import`"""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from moodstream.analysis.times import zone_named
from moodstream.cli.input_file import (
    FILE_HELP,
    AboutOption,
    ColumnsOption,
    EncodingOption,
    FormatOption,
    InputFile,
    RecordsOption,
    SheetOption,
)
from moodstream.cli.options import with_settings
from moodstream.cli.store_options import (
    NOT_FOR_IMPORTING,
    OrderOption,
    TextsOption,
    ZoneOption,
    opened,
)
from moodstream.cli.terminal import counter, print_stderr
from moodstream.errors import StartupError
from moodstream.feeds.files.reader import Format
from moodstream.feeds.terms import Terms
from moodstream.importing.loader import FileLoader, LoadOptions, texts_by_id
from moodstream.store.database import Store, get_state
from moodstream.store.erasing import scrub
from moodstream.store.languages import detect_languages
from moodstream.store.retention import drop_old
from moodstream.store.terms import track
from moodstream.stream.media.reader import MediaReader
from moodstream.stream.pipeline.in_order import listed
from moodstream.stream.pipeline.scorer import Scorer
from moodstream.stream.settings import StoreSettings
from moodstream.stream.storing.chores import retention_of
from moodstream.stream.storing.judging import fill_terms


class Layout(NamedTuple):
    """Of the posts, whichever file has them."""

    form: Format | None = None
    columns: list[str] | None = None
    records: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    about: list[str] | None = None
    texts: str | None = None


class Loaded(NamedTuple):
    posts: int
    refused: int
    notes: list[str]


@with_settings(StoreSettings, omit=NOT_FOR_IMPORTING)
def import_files(
    settings: StoreSettings,
    files: Annotated[
        list[str] | None, typer.Argument(help=f"What `score` wrote, or {FILE_HELP}")
    ] = None,
    timezone: ZoneOption = "UTC",
    date_order: OrderOption = None,
    texts: TextsOption = None,
    form: FormatOption = None,
    columns: ColumnsOption = None,
    records: RecordsOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    about: AboutOption = None,
) -> None:
    """Score files into the store, with no services. New --terms are found in its other posts too.

    Exit status: 0 if all were stored, 1 if some were rejected, 2 on wrong usage or no posts.
    """
    if not files and not settings.terms:
        raise StartupError("give files to import, or --terms to find in the stored posts")
    layout = Layout(form, columns, records, encoding, sheet, about, texts)
    sources, options = (
        open_files(files or (), settings, layout),
        LoadOptions(zone_named(timezone), date_order),
    )
    with opened(settings, create=True) as store:
        loaded = load_files(store, settings, sources, layout, options)
        find_languages(store)
        scrub(store)
        dropped = drop_old(store, retention_of(store, settings))
    lines = [
        f"Dropped {count:,} posts from the store: {reason}" for reason, count in dropped.items()
    ]
    print_stderr(
        "\n".join([*loaded.notes, *lines, f"Imported {loaded.posts:,} posts into {store.name}"])
    )
    raise typer.Exit(1 if loaded.refused else 0)


def open_files(
    names: Sequence[str], settings: StoreSettings, layout: Layout
) -> dict[str, InputFile]:
    """All at once, so that a wrong name costs no scoring."""
    form, columns, records, encoding, sheet, about, texts = layout
    own = (None,) * 4 if texts else (columns, records, encoding, sheet)
    return {name: InputFile(name, settings, form, *own, about) for name in names}


def load_files(
    store: Store,
    settings: StoreSettings,
    sources: dict[str, InputFile],
    layout: Layout,
    options: LoadOptions,
) -> Loaded:
    async def load() -> Loaded:
        if layout.texts:
            originals = InputFile(layout.texts, settings, None, *layout[1:5])
            options.texts = await texts_by_id(originals.entries(), settings)
        with counter("Checked for new terms") as bar:
            if judged := await fill_terms(store, settings, bar.update):
                notes.append(f"Stored posts that were judged for the terms: {judged:,}.")
        posts = refused = 0
        async with Scorer(settings, media := MediaReader(settings, None, confined=False)) as scorer:
            for path, source in sources.items():
                media.folder, loader = source.folder, FileLoader(store, settings, options)
                # Only a pipe can pause, and so is worth the way through a thread.
                entries = listed(source.file) if Path(path).is_file() else source.entries()
                with counter("Read") as bar:
                    await loader.load(entries, scorer, bar.update)
                _check(name := name_of(path), source, loader)
                notes.extend(
                    f"{name}: {note}" if len(sources) > 1 else note for note in loader.notes()
                )
                posts, refused = posts + loader.counts["posts"], refused + loader.counts["refused"]
        return Loaded(posts, refused, notes)

    notes: list[str] = []
    with store.writing() as connection:
        track(connection, Terms(settings.terms), watched=False)
    return asyncio.run(load())


def name_of(path: str) -> str:
    return "standard input" if path == "-" else Path(path).name


def _check(name: str, source: InputFile, loader: FileLoader) -> None:
    if not loader.counts["posts"]:
        raise StartupError(f"{name} holds no posts{source.file.advice() or loader.first_refusal}")
    if loader.terms and loader.absent_terms == loader.terms.names and not loader.counts["worded"]:
        raise StartupError(
            f"{name} has results without their text, and none for these terms. "
            "Give the file that was scored with --texts FILE"
        )


def find_languages(store: Store, most: int | None = None) -> None:
    """If there are at `most` so many posts to go."""
    with store.reading() as connection:
        left = get_state(connection, "posts", 0) - get_state(connection, "languages", 0)
    with counter("Found the language of") as bar:
        while left <= (most or left) and (count := detect_languages(store)):
            bar.update(count)
