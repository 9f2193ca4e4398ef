"""`moodstream score`"""

import asyncio
from decimal import Decimal
from typing import Annotated

import msgspec
import typer

from feeds.posts import Rejected, parse_post
from stream.cli.options import with_settings
from stream.cli.sources import Source
from stream.cli.terminal import Printer, complain, counter
from stream.records import Failure, Result, failure
from stream.scoring.media import MediaReader
from stream.scoring.scorer import Scorer
from stream.settings import ScoringSettings
from stream.window import Window

BYTES_IN_FLIGHT = 64 * 1024 * 1024
Scored = tuple[Result | Failure, str]  # and the post's text, for the table


@with_settings(ScoringSettings, omit=["max_record_bytes"])
def score(
    file: Annotated[str, typer.Argument(help="JSON Lines, a post a line; - is standard input.")],
    settings: ScoringSettings,
) -> None:
    """Score a file of posts with no services: one result or error a post, in order.

    Exit status: 0 if all were scored, 1 if some were rejected, 2 on wrong usage.
    """
    if rejected := asyncio.run(_score_file(Source(file), settings)):
        complain(f"{rejected:,} of the posts were rejected")
        raise typer.Exit(1)


async def _score_file(source: Source, settings: ScoringSettings) -> int:
    printer, rejected = Printer(), 0
    window = Window(2 * settings.batch_size, BYTES_IN_FLIGHT)
    started: asyncio.Queue[tuple[asyncio.Task[Scored], int] | None] = asyncio.Queue()

    async def start_all(scorer: Scorer) -> None:
        try:
            async for number, line in source.lines():
                await window.enter(len(line))
                task = asyncio.create_task(_score_line(scorer, settings, line, str(number)))
                started.put_nowait((task, len(line)))
        finally:
            started.put_nowait(None)

    async with Scorer(settings, MediaReader(settings, source.folder, confined=False)) as scorer:
        reading = asyncio.create_task(start_all(scorer))
        with counter("Scored", wanted=not printer.table) as progress:
            while next_in_order := await started.get():
                task, size = next_in_order
                record, text = await task
                window.leave(size)
                rejected += isinstance(record, Failure)
                printer.show(msgspec.to_builtins(record, builtin_types=[Decimal]), text)
                progress.update()
        await reading
    return rejected


async def _score_line(
    scorer: Scorer, settings: ScoringSettings, line: bytes, number: str
) -> Scored:
    post_id = number
    try:
        post = parse_post(line, settings)
        post_id = post.id or number
        return await scorer.score(post, post_id), post.text or ""
    except Rejected as rejected:
        return failure(rejected, line, rejected.post_id or post_id), ""
