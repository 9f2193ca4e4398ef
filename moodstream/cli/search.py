"""`moodstream search`"""

import sys
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import asdict
from rich.console import Console
from rich.text import Text

from moodstream.analysis.times import time_range, zone_named
from moodstream.cli.importing import find_languages
from moodstream.cli.options import with_settings
from moodstream.cli.store_options import (
    NOT_FOR_READING,
    AuthorOption,
    CategoryOption,
    LangOption,
    SinceOption,
    SourceOption,
    UntilOption,
    ZoneOption,
    listed,
    opened,
)
from moodstream.cli.terminal import COLOURS, counter, print_stderr
from moodstream.feeds.posts import to_json
from moodstream.feeds.row_files import ROW_SUFFIXES, check_output, write_rows
from moodstream.feeds.unicode import printable
from moodstream.models.embedding.embedder import Embedder
from moodstream.store.categories import categorise_all
from moodstream.store.database import Store
from moodstream.store.filters import Filter
from moodstream.store.labelled import LABELLED_FIELDS, labelled
from moodstream.store.search import Mention, Sort, pages
from moodstream.store.terms import find_terms
from moodstream.stream.settings import StoreSettings

SHOWN = 20


@with_settings(StoreSettings, omit=NOT_FOR_READING)
def search(
    settings: StoreSettings,
    words: Annotated[
        list[str] | None,
        typer.Argument(help='Words, "phrases", prefix*, AND, OR, NOT and brackets.'),
    ] = None,
    term: Annotated[
        list[str] | None, typer.Option("--term", "--terms", help="Only this term.")
    ] = None,
    label: Annotated[list[str] | None, typer.Option(help="Only this verdict on the term.")] = None,
    lang: LangOption = None,
    source: SourceOption = None,
    author: AuthorOption = None,
    category: CategoryOption = None,
    emotion: Annotated[
        list[str] | None, typer.Option(help="Only this emotion, such as anger.")
    ] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    timezone: ZoneOption = "UTC",
    corrected: Annotated[
        bool,
        typer.Option("--corrected", help="Only corrections. --output is then a labelled file."),
    ] = False,
    sort: Annotated[
        Sort, typer.Option(help="The latest, the most reach or the most negative first.")
    ] = "time",
    limit: Annotated[
        int | None, typer.Option(min=1, help=f"By default all; {SHOWN} on a terminal.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(help="A .jsonl, .csv, .tsv, .xlsx or .parquet file.")
    ] = None,
) -> None:
    """Show stored posts: a row for each post and term. Repeat a flag for any of several values."""
    if output:
        check_output(output, ROW_SUFFIXES)
    zone, on_terminal = zone_named(timezone), sys.stdout.isatty() and not output
    since_ms, until_ms = time_range(since, until, zone)
    with opened(settings) as store:
        with store.reading() as connection:
            terms = find_terms(connection, term or ())
        bring_up_to_date(
            store, Embedder(settings.device, settings.threads), bool(lang), bool(category or output)
        )
        wanted = Filter(
            words=" ".join(words or ()),
            terms=[*terms],
            labels=listed(label),
            langs=listed(lang),
            sources=source or (),
            authors=author or (),
            categories=category or (),
            feelings=listed(emotion),
            since_ms=since_ms,
            until_ms=until_ms,
            corrected=corrected,
        )
        limit = limit or (SHOWN if on_terminal else None)
        rows = (row for found in pages(store, wanted, sort, limit) for row in found.rows)
        if output and corrected:
            with store.reading() as connection:
                count = write_rows(output, LABELLED_FIELDS, labelled(connection, rows))
            print_stderr(f"Wrote {count:,} labelled posts to {output}")
        elif output:
            count = write_rows(output, [*Mention.__struct_fields__], map(asdict, rows))
            print_stderr(f"Wrote {count:,} rows to {output}")
        elif on_terminal:
            _show(rows, zone, limit)
        else:
            sys.stdout.buffer.writelines(to_json(row) + b"\n" for row in rows)


def bring_up_to_date(
    store: Store, embed: Embedder, languages: bool = True, categories: bool = True
) -> None:
    """What a worker does when it has time, for the posts that it has not reached."""
    if languages:
        find_languages(store)
    if categories:
        with counter("Filed under categories") as bar:
            categorise_all(store, embed, bar.update)


def _show(rows: Iterable[Mention], zone: tzinfo, limit: int | None) -> None:
    console, count = Console(highlight=False), 0
    for count, row in enumerate(rows, start=1):  # noqa: B007
        verdict = row.label if row.score is None else f"{row.label} {row.score:+.2f}"
        head = Text(
            printable(f"{row.term}: {verdict}" if row.term else verdict),
            COLOURS.get(row.label, "bold"),
        )
        console.print(head.append(printable("  " + " · ".join(_details(row, zone))), "dim default"))
        words = "(deleted)" if row.deleted else " ".join(filter(None, (row.text, row.media_text)))
        console.print(Text(printable(f"  {words[:600]}{'…' if words[600:] else ''}")), end="\n\n")
    if not count:
        print_stderr("No stored post matches")
    elif count == limit:
        print_stderr(f"These are the first {count:,}. For more, give --limit or --output")


def _details(row: Mention, zone: tzinfo) -> Iterator[str]:
    if row.time:
        yield f"{row.time.astimezone(zone):%Y-%m-%d %H:%M}"
    yield from filter(
        None, (row.source, row.author, row.reach and f"reach {row.reach:,}", *row.categories)
    )
    if row.left_out:
        yield f"not counted: {row.left_out.replace('_', ' ')}"
    yield from filter(None, (f"id {row.id}", row.url))
