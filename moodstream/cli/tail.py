"""`moodstream tail`"""

import asyncio
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any

import typer

from moodstream.cli.options import with_settings
from moodstream.cli.store_options import NOT_FOR_READING
from moodstream.cli.terminal import Printer, print_stderr
from moodstream.errors import StartupError
from moodstream.feeds.folding import folded
from moodstream.feeds.posts import to_json
from moodstream.stream.kafka.clients import create_topics, topic_reader
from moodstream.stream.settings import StoreSettings
from moodstream.stream.storing.texts import post_texts

AT_ONCE = 1000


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


@with_settings(StoreSettings, omit=NOT_FOR_READING)
def tail(
    settings: StoreSettings,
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
    settings: StoreSettings, topic: str, from_beginning: bool, count: int | None, wanted: Filter
) -> None:
    printer, shown = Printer(), 0
    await create_topics(settings, [topic])
    async with (
        topic_reader(settings, topic, from_beginning=from_beginning) as reader,
        post_texts(settings, from_beginning) as texts_of,
    ):
        if printer.table:
            print_stderr(f"Reading {topic}. Ctrl-C stops.")
        while shown != count:
            fetched = await reader.getmany(timeout_ms=1000, max_records=AT_ONCE)
            records = (record for batch in fetched.values() for record in batch)
            found = [*islice(_passing(records, wanted), count and count - shown)]
            texts = await texts_of([fields["id"] for _, fields in found if "label" in fields])
            for value, fields in found:
                text = None if "text" in fields else texts.get(fields["id"])
                if printer.table:
                    with suppress(KeyError, TypeError, ValueError):
                        printer.show(fields, fields.get("text") or text or "")
                else:
                    # Added to the bytes, so that `meta` keeps every digit.
                    printer.show_json(
                        b'%s,"text":%s}' % (value.rstrip()[:-1], to_json(text)) if text else value
                    )
            shown += len(found)


def _passing(records: Iterable[Any], wanted: Filter) -> Iterator[tuple[bytes, dict[str, Any]]]:
    for record in records:
        try:
            fields = json.loads(record.value)
            if isinstance(fields["id"], str) and (not wanted or wanted.passes(fields)):
                yield record.value, fields
        except (ValueError, KeyError, TypeError, AttributeError):
            print_stderr(f"{record.topic}:{record.partition}:{record.offset} is not moodstream's")
