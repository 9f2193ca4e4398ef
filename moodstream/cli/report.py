"""`moodstream report`"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import asdict
from pydantic import SecretStr

from moodstream.analysis.periods import Period
from moodstream.analysis.themes import NO_THEME
from moodstream.analysis.times import time_range, zone_named
from moodstream.cli.categories import read_categories
from moodstream.cli.importing import Layout, find_languages, load_files, name_of, open_files
from moodstream.cli.input_file import (
    AboutOption,
    ColumnsOption,
    EncodingOption,
    FormatOption,
    RecordsOption,
    SheetOption,
)
from moodstream.cli.options import with_settings
from moodstream.cli.search import bring_up_to_date
from moodstream.cli.store_options import (
    NOT_FOR_IMPORTING,
    AuthorOption,
    CategoryOption,
    LangOption,
    OrderOption,
    SinceOption,
    SourceOption,
    TextsOption,
    UntilOption,
    listed,
    opened,
)
from moodstream.cli.terminal import print_stderr
from moodstream.errors import StartupError
from moodstream.feeds.files.replacing import replacing
from moodstream.feeds.posts import to_json
from moodstream.feeds.row_files import ROW_SUFFIXES, Row, check_output, write_rows
from moodstream.feeds.terms import Terms
from moodstream.importing.loader import LoadOptions
from moodstream.models.embedding.embedder import Embedder
from moodstream.report.building import Builder
from moodstream.report.data import Report
from moodstream.report.page import render, title_of
from moodstream.store import categories as stored_categories
from moodstream.store.alerts import find_alerts
from moodstream.store.database import Store
from moodstream.store.filters import Filter
from moodstream.store.search import Mention, pages
from moodstream.store.terms import find_terms, listed_terms
from moodstream.store.themes import texts_in, themes_of
from moodstream.stream.settings import StoreSettings
from moodstream.stream.trends.settings import notify_urls

# A larger file's languages would take longer than all else, and are found for --lang only.
MOST_DETECTED = 20_000
_PAGES = (".html", ".htm")


@with_settings(
    StoreSettings, omit=[*NOT_FOR_IMPORTING, "keep_days", "keep_unnamed_days", "store_max_gb"]
)
def report(
    settings: StoreSettings,
    files: Annotated[
        list[str] | None, typer.Argument(help="Posts, or what `score` wrote. With none, the store.")
    ] = None,
    output: Annotated[
        Path,
        typer.Option(
            help="A .html page, its data as .json, or its posts as .jsonl, .csv, .xlsx or .parquet."
        ),
    ] = Path("report.html"),
    title: Annotated[str | None, typer.Option(help="The page's heading.")] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    period: Annotated[Period | None, typer.Option(help="By default, what suits the dates.")] = None,
    timezone: Annotated[
        str, typer.Option(help="Of the page, and of times that name none: Europe/Paris.")
    ] = "UTC",
    words: Annotated[str, typer.Option(help="Only posts with these, as for `search`.")] = "",
    lang: LangOption = None,
    source: SourceOption = None,
    author: AuthorOption = None,
    category: CategoryOption = None,
    categories: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="Your own, as YAML or JSON. A store keeps them."
        ),
    ] = None,
    notify: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="Send the summary to this Apprise URL. Repeatable."),
    ] = None,
    date_order: OrderOption = None,
    texts: TextsOption = None,
    form: FormatOption = None,
    columns: ColumnsOption = None,
    records: RecordsOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    about: AboutOption = None,
) -> None:
    """Write one page on how people feel about each term, what has changed, and why."""
    kind, zone = check_output(output, (*_PAGES, ".json", *ROW_SUFFIXES)), zone_named(timezone)
    since_ms, until_ms = time_range(since, until, zone)
    wanted = Filter(words, (), (), listed(lang), source or (), author or (), category or ())
    wanted = replace(wanted, since_ms=since_ms, until_ms=until_ms)
    send = _sender(notify or [])
    own = read_categories(categories) if categories else {}
    layout = Layout(form, columns, records, encoding, sheet, about, texts)
    sources = open_files(files or (), settings, layout)
    if any(given.is_the_file(output) for given in sources.values()) or (
        texts and Path(texts).resolve() == output.resolve()
    ):
        raise StartupError("--output would overwrite the input")
    embed, notes = Embedder(settings.device, settings.threads), []
    with ExitStack() as stack:
        if sources:
            store = stack.enter_context(Store.temporary(searchable=bool(words)))
            options = LoadOptions(zone, date_order, scores_all=False)
            notes = load_files(store, settings, sources, layout, options).notes
        else:
            store = stack.enter_context(opened(settings))
        stored_categories.change(store, own)
        bring_up_to_date(store, embed, languages=bool(lang) or kind in ROW_SUFFIXES)
        find_languages(store, MOST_DETECTED)
        with store.reading() as connection:
            names = Terms(settings.terms).names
            terms = find_terms(connection, names) if names else listed_terms(connection)
        find_alerts(store, terms)
        builder = Builder(store, wanted, terms, zone, period)
        name = ", ".join(map(name_of, sources)) or "the store"
        data = builder.whole(name, embed)
        data.notes = [*notes, *data.notes]
        # A quiet week is worth a digest. A file that has nothing in the range is a mistake.
        if not data.posts and sources and (since or until):
            raise StartupError(f"no post of {name} is dated within --since and --until")
        if kind in ROW_SUFFIXES:
            write_rows(output, [*Mention.__struct_fields__, "theme"], _rows(store, builder, embed))
        else:
            with replacing(output) as written:
                page = render(data, zone, title) if kind in _PAGES else None
                written.write(page.encode(errors="replace") if page else to_json(data) + b"\n")
    print_stderr("\n".join([*data.notes, f"Wrote {output}, on {data.posts:,} posts"]))
    send(title or title_of(data), data)


def _rows(store: Store, builder: Builder, embed: Embedder) -> Iterator[Row]:
    named: dict[tuple[int, str | None], str] = {}
    for (term, label), themes in builder.found.items():
        with store.reading() as connection:
            texts = texts_in(connection, builder.of_term(term, label)) if themes.names else []
        name = builder.terms[term] if term else None
        for text, at in zip(texts, themes_of(store, embed, themes, texts), strict=True):
            named |= {(number, name): themes.names[at] for number in text.numbers if at != NO_THEME}
    for page in pages(store, replace(builder.wanted, counted=False), "time"):
        for row, number in zip(page.rows, page.numbers, strict=True):
            yield asdict(row) | {"theme": named.get((number, row.term))}


def _sender(urls: list[str]) -> Callable[[str, Report], None]:
    """The URLs are checked before the work."""
    if not urls:
        return lambda *_: None
    from moodstream.stream.trends.endpoint import Endpoint, inert  # Apprise is slow to import

    try:
        endpoints = [
            Endpoint(url, at)
            for at, url in enumerate(notify_urls(SecretStr(" ".join(urls))), start=1)
        ]
    except ValueError as error:
        raise StartupError(f"--notify: {error}") from None

    def send(title: str, data: Report) -> None:
        body = "\n\n".join(map(inert, data.summary or ["There were no posts."]))
        if failed := [
            e.name for e in endpoints if e.send_text(inert(title), body, set()) != "sent"
        ]:
            print_stderr(f"{', '.join(failed)} did not take the summary")
            raise typer.Exit(1)

    return send
