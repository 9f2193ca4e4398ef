"""`moodstream trends`"""

import asyncio
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, suppress
from typing import Annotated

import msgspec
import typer
from rich.live import Live

from moodstream.cli.options import with_settings
from moodstream.cli.store_options import NOT_FOR_READING, opened
from moodstream.cli.terminal import Printer
from moodstream.cli.trend_table import TrendTable
from moodstream.records.trends import Trend
from moodstream.store import windows as stored
from moodstream.store.alerts import find_alerts, kept_alerts
from moodstream.store.database import Store, get_state
from moodstream.store.filters import Filter
from moodstream.store.themes import with_reasons
from moodstream.stream.settings import StoreSettings
from moodstream.stream.storing.opening import follows_kafka
from moodstream.stream.storing.replica import Replica

CHECK_SECONDS = 1


@with_settings(StoreSettings, omit=NOT_FOR_READING)
def trends(
    settings: StoreSettings,
    windows: Annotated[int, typer.Option(min=1, max=200, help="Windows in a sparkline.")] = 15,
    once: Annotated[bool, typer.Option("--once", help="Show what has closed, and stop.")] = False,
) -> None:
    """Show sentiment by watched term: a live table on a terminal, JSON Lines in a pipe."""
    with suppress(KeyboardInterrupt), opened(settings) as store:
        asyncio.run(_show(settings, store, windows, once))


async def _show(settings: StoreSettings, store: Store, windows: int, once: bool) -> None:
    if not sys.stdout.isatty():
        printer = Printer()
        async for batch in _batches(settings, _Reader(store, None), once):
            for trend in batch:
                printer.show_json(msgspec.json.encode(trend))
        return
    with Live(table := TrendTable(windows), auto_refresh=False) as live:
        async for batch in _batches(settings, _Reader(store, windows), once):
            for trend in batch:
                table.add(trend)
            live.refresh()


class _Reader:
    def __init__(self, store: Store, windows: int | None) -> None:
        """It starts so many `windows` back, or else at the beginning."""
        self.store, self._windows = store, windows
        self._position: int | None = None
        self._shown: set[str] = set()

    def news(self) -> Iterator[Trend]:
        store, is_live = self.store, follows_kafka(self.store)
        if not is_live:
            find_alerts(store)
        with store.reading() as connection:
            if is_live:
                found, self._position = stored.published_windows(
                    connection, self._position, self._windows
                )
                yield from found
            elif self._position != (last := get_state(connection, "posts", 0)):
                self._position = last
                yield from stored.counted_windows(connection, self._windows)
            alerts = [
                kept for kept in kept_alerts(connection, Filter()) if kept.published or not is_live
            ]
        for kept in alerts:
            # One that is shown comes again once a delete has taken its words.
            if kept.alert.key not in self._shown or (self._windows and not kept.has_reasons):
                self._shown.add(kept.alert.key)
                yield with_reasons(store, None, kept)


async def _batches(
    settings: StoreSettings, reader: _Reader, once: bool
) -> AsyncIterator[Iterator[Trend]]:
    yield reader.news()
    if once:
        return
    async with AsyncExitStack() as stack:
        follows = settings.store is None and follows_kafka(reader.store)
        replica = (
            await stack.enter_async_context(Replica.open(settings, reader.store))
            if follows
            else None
        )
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            if replica:
                await replica.catch_up()
            yield reader.news()
