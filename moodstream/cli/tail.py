"""`moodstream tail`"""

import asyncio
import json
from contextlib import suppress
from typing import Annotated

import typer

from moodstream.cli.options import READING_ONLY, with_settings
from moodstream.cli.terminal import Printer, complain
from moodstream.stream.kafka.clients import create_topics, topic_reader
from moodstream.stream.settings import KafkaSettings


@with_settings(KafkaSettings, omit=READING_ONLY)
def tail(
    settings: KafkaSettings,
    from_beginning: Annotated[
        bool, typer.Option("--from-beginning", help="Start with what the topic already holds.")
    ] = False,
    errors: Annotated[bool, typer.Option("--errors", help="Show rejected records.")] = False,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
) -> None:
    """Print results as they arrive: a table on a terminal, JSON Lines in a pipe."""
    topic = settings.errors_topic if errors else settings.sentiment_topic
    with suppress(KeyboardInterrupt):
        asyncio.run(_tail(settings, topic, from_beginning, count))


async def _tail(
    settings: KafkaSettings, topic: str, from_beginning: bool, count: int | None
) -> None:
    printer, shown = Printer(), 0
    await create_topics(settings, [topic])
    async with topic_reader(settings, topic, from_beginning=from_beginning) as reader:
        if printer.table:
            complain(f"Reading {topic}. Ctrl-C stops.")
        async for record in reader:
            if not printer.table:
                printer.show_json(record.value or b"null")
            else:
                try:
                    printer.show(json.loads(record.value))
                except (ValueError, KeyError, TypeError):
                    complain(f"{topic}:{record.partition}:{record.offset} is not moodstream's")
            if (shown := shown + 1) == count:
                return
