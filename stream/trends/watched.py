"""A worker's view of its group's terms, and what its own `--terms` does to them."""

import asyncio
import logging
from collections.abc import Callable, Mapping

from moodstream.feeds.terms import Terms
from moodstream.stream import metrics
from moodstream.stream.kafka.log import STUCK_SECONDS
from moodstream.stream.kafka.topic_ids import MISSING
from moodstream.stream.kafka.topic_watch import TopicWatch
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.trends.term_list import Changes, Listed, TermList, term_list, terms_topic

log = logging.getLogger(__name__)

CHECK_SECONDS = 0.5
# Time for a running worker to put back a term that a starting one has dropped.
OBJECTION_SECONDS = 2
RETRY_SECONDS = 3


def changes_at_start(entries: Mapping[str, Listed], flags: Mapping[str, str]) -> Changes:
    """The same `--terms` as last time undoes no command. Other ones replace the earlier."""
    changes: dict[str, Listed | None] = {
        name: Listed(watched=definition, flag=definition)
        for name, definition in flags.items()
        if name not in entries or entries[name].flag != definition
    }
    for name, entry in entries.items() if flags else ():
        if name not in flags and not (entry.by_command and entry.watched):
            changes[name] = None
    return changes


class Watched:
    def __init__(self, settings: WorkerSettings) -> None:
        self._settings, self._flags = settings, Terms(settings.terms).definitions
        self._entries: dict[str, Listed] = {}
        self.terms = Terms("")

    async def declare(self) -> None:
        async with term_list(self._settings) as listed:
            before = set(listed.entries)
            await listed.change(changes_at_start(listed.entries, self._flags))
            await self._take(listed, before)

    async def follow(self, watch: TopicWatch, on_change: Callable[[Terms], object]) -> None:
        topic = terms_topic(self._settings)
        while True:
            try:
                if watch.topics[topic] != MISSING:
                    async with watch.until_changed([topic]), term_list(self._settings) as listed:
                        await self._keep_up(listed, on_change)
            except Exception as error:  # the terms stay as they were
                log.warning("Terms are read again after %s", type(error).__name__)
            await asyncio.sleep(RETRY_SECONDS)

    async def _keep_up(self, listed: TermList, on_change: Callable[[Terms], object]) -> None:
        if not listed.entries:  # the topic is new
            await listed.change(self._entries)
        while True:
            async with asyncio.timeout(STUCK_SECONDS):
                await listed.catch_up()
                if listed.entries != self._entries:
                    await self._take(listed, set(self._entries))
            on_change(self.terms)
            await asyncio.sleep(CHECK_SECONDS)

    async def _take(self, listed: TermList, before: set[str]) -> None:
        dropped = (self._flags.keys() & self._entries.keys()) - listed.entries.keys()
        await listed.change({name: self._entries[name] for name in dropped})
        if before - listed.entries.keys():
            await asyncio.sleep(OBJECTION_SECONDS)
            await listed.catch_up()
        # Another start may have dropped them while this one waited. The next round puts them back.
        own = {n: e for n, e in self._entries.items() if n in self._flags}
        self._entries, self.terms = own | listed.entries, listed.terms
        metrics.WATCHED_TERMS.set(len(self.terms.names))
        if self._flags and self.terms.definitions != self._flags:
            differing = {name for name, _ in self.terms.definitions.items() ^ self._flags.items()}
            log.warning(
                "The group's terms differ from this worker's --terms in: %s. All workers watch "
                "the group's; see `moodstream terms list`",
                ", ".join(sorted(differing)),
            )
        elif self.terms or before:
            log.info("Watching %d terms", len(self.terms.names))
