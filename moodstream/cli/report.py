"""`moodstream report`"""

import asyncio
import re
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from moodstream.analysis.periods import Period
from moodstream.cli.input_file import (
    ColumnsOption,
    EncodingOption,
    FormatOption,
    InputFile,
    RecordsOption,
    SheetOption,
)
from moodstream.cli.options import with_settings
from moodstream.cli.terminal import counter, print_stderr
from moodstream.errors import StartupError
from moodstream.feeds.dates import Order, read_date
from moodstream.feeds.files.replacing import replacing
from moodstream.feeds.posts import to_json
from moodstream.feeds.terms import Terms
from moodstream.records.trends import milliseconds
from moodstream.stream.pipeline.in_order import listed
from moodstream.stream.settings import KafkaSettings, ScoringSettings

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_WHEN = "a date such as 2026-03-01, or a time ago such as 24h or 7d"


class ReportSettings(KafkaSettings, ScoringSettings):
    pass


@with_settings(ReportSettings, omit=["max_record_bytes", "media_folder", "partitions"])
def report(
    settings: ReportSettings,
    file: Annotated[
        str | None,
        typer.Argument(help="Posts, or what `score` wrote. Without it, the live trends."),
    ] = None,
    output: Annotated[Path, typer.Option(help="A .html page, or its data as .json.")] = Path(
        "report.html"
    ),
    title: Annotated[str | None, typer.Option(help="The page's heading.")] = None,
    since: Annotated[str | None, typer.Option(help=f"From {_WHEN}.")] = None,
    until: Annotated[str | None, typer.Option(help="Likewise, up to before it.")] = None,
    period: Annotated[Period | None, typer.Option(help="By default, what suits the dates.")] = None,
    timezone: Annotated[
        str, typer.Option(help="Of the page, and of times that name none: Europe/Paris.")
    ] = "UTC",
    date_order: Annotated[
        Order | None, typer.Option(help="For dates such as 01/02/2026, if the file leaves it open.")
    ] = None,
    texts: Annotated[
        str | None, typer.Option(metavar="FILE", help="The posts, for results without their text.")
    ] = None,
    form: FormatOption = None,
    columns: ColumnsOption = None,
    records: RecordsOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
) -> None:
    """Write one page on how people feel about each term, over time and why."""
    # Imported here, so that other commands start without them.
    from moodstream.report.data import build_report
    from moodstream.report.from_file import FilePosts, texts_by_id
    from moodstream.report.from_kafka import live_hearing
    from moodstream.report.page import render

    if (kind := output.suffix.lower()) not in (".html", ".htm", ".json"):
        raise StartupError("--output must end in .html or .json")
    if output.is_dir() or not output.parent.is_dir():
        raise StartupError(f"--output {output} must be a file in a folder that exists")
    zone = _zone(timezone)
    first, end = _time("--since", since, zone), _time("--until", until, zone)
    if file is None:
        from_ms = milliseconds(first) if first else 0
        hearing = asyncio.run(live_hearing(settings, Terms(settings.terms), from_ms))
    else:
        layout = (columns, records, encoding, sheet)  # of the posts, whichever file has them
        source = InputFile(file, settings, form, *(() if texts else layout))
        originals = InputFile(texts, settings, None, *layout) if texts else None
        if any(given and given.is_the_file(output) for given in (source, originals)):
            raise StartupError("--output would overwrite the input")
        words = asyncio.run(texts_by_id(originals.entries(), settings)) if originals else {}
        posts = FilePosts(settings, words, zone, date_order)
        with counter("Read") as progress:
            # Only a pipe can pause, and so is worth the way through a thread.
            entries = listed(source.file) if Path(file).is_file() else source.entries()
            asyncio.run(posts.read(entries, source.folder, progress.update))
        name = "standard input" if file == "-" else Path(file).name
        hearing = posts.hearing(name, source.file.advice)
    hearing.narrow(first, end)
    data = build_report(hearing, zone, period)
    with replacing(output) as written:
        page = None if kind == ".json" else render(data, zone, title)
        written.write(page.encode(errors="replace") if page else to_json(data) + b"\n")
    print_stderr("\n".join([*data.notes, f"Wrote {output}, on {data.posts:,} posts"]))


def _zone(name: str) -> tzinfo:
    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise StartupError(f"--timezone {name} is unknown; give one such as Europe/Paris") from None


def _time(flag: str, given: str | None, zone: tzinfo) -> datetime | None:
    if given is None:
        return None
    if ago := re.fullmatch(r"(\d{1,4}) ?([mhdw])", given):
        return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    if len(readings := set(filter(None, read_date(given, zone)))) != 1:
        raise StartupError(f"{flag} {given} is not clear; give {_WHEN}")
    return readings.pop()
