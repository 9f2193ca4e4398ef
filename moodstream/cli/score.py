"""`moodstream score`"""

import asyncio
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from moodstream.cli.input_file import FILE_HELP, ColumnsOption, FormatOption, InputFile
from moodstream.cli.options import with_settings
from moodstream.cli.sheet import Sheet
from moodstream.cli.terminal import Printer, complain, counter
from moodstream.feeds.files.entries import Entry
from moodstream.feeds.files.replacing import replacing
from moodstream.feeds.posts import to_json
from moodstream.stream.errors import StartupError
from moodstream.stream.media.reader import MediaReader
from moodstream.stream.pipeline.in_order import Scored, listed, score_in_order
from moodstream.stream.pipeline.scorer import Scorer
from moodstream.stream.records import Failure
from moodstream.stream.settings import ScoringSettings

Keep = Callable[[Scored], object]


@with_settings(ScoringSettings, omit=["max_record_bytes"])
def score(
    settings: ScoringSettings,
    file: Annotated[str | None, typer.Argument(help=FILE_HELP)] = None,
    text: Annotated[list[str] | None, typer.Option(help="A post, in place of a file.")] = None,
    output: Annotated[
        Path | None, typer.Option(help="A .csv or .tsv file with your columns, or a .jsonl file.")
    ] = None,
    form: FormatOption = None,
    columns: ColumnsOption = None,
) -> None:
    """Score posts with no services: one result or error a post, in order.

    Exit status: 0 if all were scored, 1 if some were rejected, 2 on wrong usage.
    """
    if (file is None) == (not text):
        raise StartupError('give either a file, or --text "..."')
    source = None if file is None else InputFile(file, settings, form, columns)
    if source and source.is_the_file(output or sys.stdout):
        raise StartupError(f"{'--output' if output else 'the output'} would overwrite the input")
    typed = (Entry(at, to_json({"text": words})) for at, words in enumerate(text or (), start=1))
    entries = source.entries() if source else listed(typed)
    with _destination(output, source, settings) as keep:
        folder = source.folder if source else Path()
        counts = asyncio.run(_score_all(entries, folder, settings, keep, bool(output)))
    if not counts:
        complain(f"{file} holds no posts")
    if counts["skipped"]:
        complain(f"Passed over {counts['skipped']:,} events that are not posts")
    if counts["rejected"]:
        complain(f"{counts['rejected']:,} of the posts were rejected")
        raise typer.Exit(1)


async def _score_all(
    entries: AsyncIterator[Entry],
    folder: Path,
    settings: ScoringSettings,
    keep: Keep,
    to_file: bool,
) -> Counter[str]:
    counts = Counter[str]()
    async with (
        Scorer(settings, MediaReader(settings, folder, confined=False)) as scorer,
        aclosing(score_in_order(scorer, settings, entries)) as outcomes,
    ):
        with counter("Scored", wanted=to_file or not Printer().table) as progress:
            async for scored in outcomes:
                counts["skipped"] += scored.output is None
                counts["rejected"] += isinstance(scored.output, Failure)
                if scored.output:
                    keep(scored)
                    progress.update()
    return counts


@contextmanager
def _destination(
    output: Path | None, source: InputFile | None, settings: ScoringSettings
) -> Iterator[Keep]:
    if output is None:
        printer = Printer()
        yield lambda scored: printer.show(
            msgspec.to_builtins(scored.output, builtin_types=[Decimal]),
            scored.post.text or "" if scored.post else "",
        )
    elif output.is_dir() or not output.parent.is_dir():
        raise StartupError(f"--output {output} must be a file in a folder that exists")
    elif output.suffix.lower() in (".csv", ".tsv"):
        with replacing(output) as file:
            yield (sheet := Sheet(output.parent, settings)).add
            delimiter = source.file.delimiter if source else ","
            sheet.write(file, "\t" if output.suffix.lower() == ".tsv" else delimiter)
    elif output.suffix.lower() in (".jsonl", ".ndjson"):
        with replacing(output) as file:
            yield lambda scored: file.write(to_json(scored.output) + b"\n")
    else:
        raise StartupError("--output must end in .csv, .tsv or .jsonl")
