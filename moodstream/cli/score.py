"""`moodstream score`"""

import asyncio
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Annotated

import typer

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
from moodstream.cli.scored_lines import ScoredLines, fields_of
from moodstream.cli.sheet import Sheet
from moodstream.cli.terminal import Printer, counter, print_stderr
from moodstream.errors import StartupError
from moodstream.feeds.files.entries import Entry
from moodstream.feeds.files.reader import PostFile
from moodstream.feeds.files.replacing import replacing
from moodstream.feeds.posts import to_json
from moodstream.feeds.table_files import SUFFIXES
from moodstream.records.results import Failure
from moodstream.stream.media.reader import MediaReader
from moodstream.stream.pipeline.in_order import Scored, listed, score_in_order
from moodstream.stream.pipeline.scorer import Scorer
from moodstream.stream.settings import ScoringSettings
from moodstream.stream.tabular import is_numbered, row_id

Keep = Callable[[Scored], object]


@with_settings(ScoringSettings, omit=["max_record_bytes"])
def score(
    settings: ScoringSettings,
    file: Annotated[str | None, typer.Argument(help=FILE_HELP)] = None,
    text: Annotated[list[str] | None, typer.Option(help="A post, in place of a file.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(help="A .csv, .tsv, .xlsx or .parquet file with your columns, or .jsonl."),
    ] = None,
    form: FormatOption = None,
    columns: ColumnsOption = None,
    records: RecordsOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    about: AboutOption = None,
) -> None:
    """Score posts with no services: one result or error a post, in order.

    Exit status: 0 if all were scored, 1 if some were rejected, 2 on wrong usage or no posts.
    """
    if (file is None) == (not text):
        raise StartupError('give either a file, or --text "..."')
    source = None
    if file is not None:
        source = InputFile(file, settings, form, columns, records, encoding, sheet, about)
    if source and source.is_the_file(output or sys.stdout):
        raise StartupError(f"{'--output' if output else 'the output'} would overwrite the input")
    posts = (to_json({"text": words, "about": about}) for words in text or ())
    typed = starmap(Entry, enumerate(posts, start=1))
    entries = source.posts() if source else listed(typed)
    with _destination(output, source, settings) as keep:
        counts, cause = asyncio.run(_score_all(entries, source, settings, keep, bool(output)))
        if not counts["posts"]:
            raise StartupError(f"{file} holds no posts, only deletes")
    if counts["truncated"]:
        print_stderr(
            f"{counts['truncated']:,} posts are cut short in the file, and were scored as far as "
            "they go; `meta.truncated` marks them"
        )
    if counts["skipped"]:
        print_stderr(f"Passed over {counts['skipped']:,} events that are not posts")
    if counts["rejected"]:
        print_stderr(f"{counts['rejected']:,} of the posts were rejected. The first, {cause}")
        raise typer.Exit(1)


async def _score_all(
    entries: AsyncIterator[Entry],
    source: InputFile | None,
    settings: ScoringSettings,
    keep: Keep,
    to_file: bool,
) -> tuple[Counter[str], str]:
    """What became of the entries, and why the first rejected one was."""
    counts, cause, folder = Counter[str](), "", source.folder if source else Path()
    async with (
        Scorer(settings, MediaReader(settings, folder, confined=False)) as scorer,
        aclosing(score_in_order(scorer, settings, entries)) as outcomes,
    ):
        with counter("Scored", wanted=to_file or not Printer().table) as progress:
            async for scored in outcomes:
                if source and scored.output and _could_collide(scored, source.file, settings):
                    scored.output.id = row_id(scored.entry.number)
                counts["posts" if scored.output else "skipped"] += 1
                if isinstance(scored.output, Failure):
                    counts["rejected"] += 1
                    cause = cause or f"row {scored.entry.number}: {scored.output.error.message}"
                meta = scored.post and scored.post.meta
                counts["truncated"] += isinstance(meta, dict) and meta.get("truncated") is True
                keep(scored)
                progress.update()
    return counts, cause


def _could_collide(scored: Scored, file: PostFile, settings: ScoringSettings) -> bool:
    """Whether its number stands for an id where other posts may have such ids of their own."""
    others_have_ids = isinstance(scored.output, Failure) if file.has_ids is None else file.has_ids
    return others_have_ids and is_numbered(scored, settings)


@contextmanager
def _destination(
    output: Path | None, source: InputFile | None, settings: ScoringSettings
) -> Iterator[Keep]:
    if output is None:
        yield partial(_print, Printer())
    elif output.is_dir() or not output.parent.is_dir():
        raise StartupError(f"--output {output} must be a file in a folder that exists")
    elif output.suffix.lower() in SUFFIXES:
        with replacing(output) as file:
            yield (sheet := Sheet(output, settings)).add
            sheet.write(file, source.file if source else None)
    elif output.suffix.lower() in (".jsonl", ".ndjson"):
        with replacing(output) as file:
            yield (lines := ScoredLines(output)).add
            lines.write(file)
    else:
        raise StartupError(f"--output must end in {', '.join(SUFFIXES)} or .jsonl")


def _print(printer: Printer, scored: Scored) -> None:
    if scored.output:
        printer.show(fields_of(scored), scored.post.text or "" if scored.post else "")
