"""`moodstream tail`"""

import asyncio
import json
from contextlib import suppress
from typing import Annotated, Any

import typer

from moodstream.cli.options import READING_ONLY, with_settings
from moodstream.cli.terminal import Printer, print_stderr
from moodstream.errors import StartupError
from moodstream.feeds.folding import folded
from moodstream.stream.kafka.clients import create_topics, topic_reader
from moodstream.stream.settings import KafkaSettings


class Filter:
    def __init__(self, terms: list[str], labels: list[str]) -> None:
        self._terms, self._labels = _names(terms), _names(labels)

    def __bool__(self) -> bool:
        return bool(self._terms or self._labels)

    def passes(self, result: dict[str, Any]) -> bool:
        """With terms, it is the label towards one of them that counts."""
        labels = [result["label"]]
        if self._terms:
            towards = dict.fromkeys(result.get("terms", ()), result["label"])
            towards |= {target["term"]: target["label"] for target in result.get("targets", ())}
            labels = [label for term, label in towards.items() if folded(term) in self._terms]
        return any(not self._labels or folded(label) in self._labels for label in labels)


def _names(given: list[str]) -> set[str]:
    return {folded(name.strip()) for listing in given for name in (listing, *listing.split(","))}


@with_settings(KafkaSettings, omit=READING_ONLY)
def tail(
    settings: KafkaSettings,
    from_beginning: Annotated[
        bool, typer.Option("--from-beginning", help="Start with what the topic already holds.")
    ] = False,
    errors: Annotated[bool, typer.Option("--errors", help="Show rejected records.")] = False,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    term: Annotated[
        list[str] | None,
        typer.Option("--term", "--terms", help="Only posts with this term or target. Repeatable."),
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(help="Only this label; with --term, towards the term.")
    ] = None,
) -> None:
    """Print results as they arrive: a table on a terminal, JSON Lines in a pipe."""
    if (wanted := Filter(term or [], label or [])) and errors:
        raise StartupError("a rejected record has no term or label to filter by")
    topic = settings.errors_topic if errors else settings.sentiment_topic
    with suppress(KeyboardInterrupt):
        asyncio.run(_tail(settings, topic, from_beginning, count, wanted))


async def _tail(
    settings: KafkaSettings, topic: str, from_beginning: bool, count: int | None, wanted: Filter
) -> None:
    printer, shown = Printer(), 0
    await create_topics(settings, [topic])
    async with topic_reader(settings, topic, from_beginning=from_beginning) as reader:
        if printer.table:
            print_stderr(f"Reading {topic}. Ctrl-C stops.")
        async for record in reader:
            try:
                if wanted and not wanted.passes(json.loads(record.value)):
                    continue
                if printer.table:
                    printer.show(json.loads(record.value))
                else:
                    printer.show_json(record.value or b"null")
            except (ValueError, KeyError, TypeError, AttributeError):
                print_stderr(f"{topic}:{record.partition}:{record.offset} is not moodstream's")
                continue
            if (shown := shown + 1) == count:
                return
