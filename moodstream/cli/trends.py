"""`moodstream trends`"""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import msgspec
import typer
from rich.live import Live

from moodstream.cli.options import READING_ONLY, with_settings
from moodstream.cli.terminal import Printer
from moodstream.cli.trend_table import TrendTable
from moodstream.records.trends import Alert, Trend, read_trend
from moodstream.stream.kafka.clients import create_topics, topic_reader
from moodstream.stream.settings import KafkaSettings
from moodstream.stream.trends.deletes import drop_deleted_examples

# Enough for the default view of the most terms that a worker watches.
RECENT_RECORDS = 50_000


@with_settings(KafkaSettings, omit=READING_ONLY)
def trends(
    settings: KafkaSettings,
    windows: Annotated[int, typer.Option(min=1, max=200, help="Windows in a sparkline.")] = 15,
    once: Annotated[bool, typer.Option("--once", help="Show what has closed, and stop.")] = False,
) -> None:
    """Show sentiment by watched term: a live table on a terminal, JSON Lines in a pipe."""
    with suppress(KeyboardInterrupt):
        asyncio.run(_show(settings, windows, once))


async def _show(settings: KafkaSettings, windows: int, once: bool) -> None:
    await create_topics(settings, [settings.trends_topic, settings.deletes_topic])
    if not sys.stdout.isatty():
        printer = Printer()
        async for batch in _batches(settings, once):
            for trend in batch:
                printer.show_json(msgspec.json.encode(trend))
        return
    async with topic_reader(settings, settings.deletes_topic, from_beginning=False) as deletes:
        with Live(table := TrendTable(windows), auto_refresh=False) as live:
            async for batch in _batches(settings, once):
                for trend in batch:
                    table.add(trend)
                keys = {r.key for records in (await deletes.getmany()).values() for r in records}
                for alert in table.alerts:
                    alert.examples = [e for e in alert.examples if e.id.encode() not in keys]
                live.refresh()


async def _batches(settings: KafkaSettings, once: bool) -> AsyncIterator[list[Trend]]:
    async with topic_reader(settings, settings.trends_topic, from_beginning=True) as reader:
        ends = await reader.end_offsets(list(reader.assignment()))
        for partition, end in ends.items():
            reader.seek(partition, max(await reader.position(partition), end - RECENT_RECORDS))
        while not once or any([await reader.position(p) < end for p, end in ends.items()]):
            fetched = (await reader.getmany(timeout_ms=1000)).values()
            batch = [t for records in fetched for r in records if (t := read_trend(r.value))]
            await drop_deleted_examples(settings, [t for t in batch if isinstance(t, Alert)])
            yield batch
