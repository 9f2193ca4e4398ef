"""`moodstream replay`"""

import asyncio
from collections import Counter
from typing import Annotated

import typer

from moodstream.cli.options import READING_ONLY, with_settings
from moodstream.cli.terminal import print_stderr
from moodstream.feeds.posts import ErrorCode
from moodstream.stream.kafka.clients import create_topics
from moodstream.stream.kafka.replaying import replay_errors
from moodstream.stream.settings import KafkaSettings


@with_settings(KafkaSettings, omit=READING_ONLY)
def replay(
    settings: KafkaSettings,
    code: Annotated[ErrorCode | None, typer.Option(help="Only errors with this code.")] = None,
    from_beginning: Annotated[
        bool, typer.Option("--from-beginning", help="Include errors that were replayed before.")
    ] = False,
) -> None:
    """Put rejected records back on their input topic, once their cause is mended.

    Exit status: 0 if all went back, 1 if Kafka no longer holds some, 2 on wrong usage.
    """

    async def run() -> Counter[str]:
        topics = [settings.posts_topic, settings.videos_topic, settings.errors_topic]
        await create_topics(settings, topics)
        return await replay_errors(settings, code, from_beginning, print_stderr)

    counts = asyncio.run(run())
    lost = f"; {counts['lost']:,} could not be" if counts["lost"] else ""
    if counts["outdated"]:
        print_stderr(
            f"Passed over {counts['outdated']:,} records that were since edited or deleted"
        )
    print_stderr(f"Replayed {counts['replayed']:,} records{lost}")
    raise typer.Exit(1 if lost else 0)
