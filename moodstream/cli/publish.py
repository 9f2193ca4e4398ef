"""`moodstream publish`"""

import asyncio
from collections import Counter
from collections.abc import Sequence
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
from moodstream.cli.packing import Packed, pack_post
from moodstream.cli.terminal import counter, print_stderr
from moodstream.errors import StartupError
from moodstream.feeds.files.entries import FileError
from moodstream.feeds.posts import Rejected
from moodstream.stream.in_flight import UNCONFIRMED_RECORDS, InFlight
from moodstream.stream.kafka.clients import create_topics, new_producer
from moodstream.stream.kafka.writer import Writer
from moodstream.stream.settings import KafkaSettings

PATIENCE_SECONDS = 120


@with_settings(
    KafkaSettings,
    omit=[
        "max_redirects",
        "download_seconds",
        "video_download_seconds",
        "bluesky_image_url",
        "bluesky_video_url",
    ],
)
def publish(
    file: Annotated[str, typer.Argument(help=FILE_HELP)],
    settings: KafkaSettings,
    form: FormatOption = None,
    columns: ColumnsOption = None,
    records: RecordsOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    about: AboutOption = None,
    media_from: Annotated[
        list[Path] | None,
        typer.Option(
            exists=True,
            file_okay=False,
            help="A folder beside the file's own whose media may be sent. Repeatable.",
        ),
    ] = None,
) -> None:
    """Send posts to Kafka. Local media are inlined, and a post without an id gets one.

    Exit status: 0 if Kafka has every post, 1 if some were refused, 2 on wrong usage.
    """
    source = InputFile(file, settings, form, columns, records, encoding, sheet, about)
    counts = asyncio.run(publish_file(source, settings, media_from or ()))
    refused = f"; {counts['refused']:,} were refused" if counts["refused"] else ""
    if counts["skipped"]:
        print_stderr(f"Passed over {counts['skipped']:,} events that are not posts")
    print_stderr(f"Published {counts['sent']:,} posts to {settings.posts_topic}{refused}")
    raise typer.Exit(1 if refused else 0)


async def publish_file(
    source: InputFile, settings: KafkaSettings, media_from: Sequence[Path] = ()
) -> Counter[str]:
    """Count the posts `sent`, `skipped` and `refused`. Each refusal is named on standard error."""
    topic, counts = settings.posts_topic, Counter[str]()
    in_flight = InFlight(UNCONFIRMED_RECORDS)
    unconfirmed: list[int] = []
    waiting: list[tuple[int, Packed]] = []
    await create_topics(settings, [topic])

    def refuse(number: int, reason: str) -> None:
        counts["refused"] += 1
        print_stderr(f"line {number}: {reason}")

    def count(turn: list[tuple[int, Packed]], too_large: list[int]) -> None:
        counts["sent"] += sum(p.posts for at, (_, p) in enumerate(turn) if at not in too_large)
        for number, packed in map(turn.__getitem__, too_large):
            refuse(number, f"{len(packed.value):,} bytes is over the topic's max.message.bytes")

    async def send_waiting(writer: Writer) -> None:
        while turn := waiting[:]:
            try:
                async with asyncio.timeout(PATIENCE_SECONDS):
                    too_large = await writer.write_all(topic, [(p.id, p.value) for _, p in turn])
            except TimeoutError:
                unconfirmed.append(turn[0][0])
                turn = waiting[:]  # given up with it, so that none overtakes it
            else:
                count(turn, too_large)
            del waiting[: len(turn)]
            for _, packed in turn:
                in_flight.leave(len(packed.value))
            progress.update(len(turn))

    async def send_all(writer: Writer, sends: asyncio.TaskGroup) -> None:
        async for number, line, fault, *_ in source.posts():
            try:
                if fault:
                    raise fault
                packed = pack_post(line, source.folder, settings, settings.media_folder, media_from)
            except Rejected as rejected:
                refuse(number, rejected.message)
                continue
            if packed is None:
                counts["skipped"] += 1
                continue
            for warning in packed.warnings:
                print_stderr(f"line {number}: warning: {warning}")
            await in_flight.enter(len(packed.value))
            if unconfirmed:
                return
            if not waiting:
                sends.create_task(send_waiting(writer))
            waiting.append((number, packed))

    damage = None
    with counter("Published") as progress:
        async with new_producer(settings, linger_ms=5) as producer, asyncio.TaskGroup() as sends:
            try:
                await send_all(Writer(producer), sends)
            except (FileError, OSError) as error:
                damage = error  # what was read before it still goes out
    if damage and not unconfirmed:
        before = f"\n{counts['sent']:,} posts were published before that" * bool(counts["sent"])
        raise StartupError(f"{damage}{before}")
    if unconfirmed:
        raise StartupError(
            f"Kafka did not confirm a post in {PATIENCE_SECONDS} s. "
            f"Publish again from line {min(unconfirmed)}"
        )
    return counts
