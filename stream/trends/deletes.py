"""Keeping deleted posts from being shown."""

from collections.abc import Collection, Sequence

from moodstream.records.trends import Alert, milliseconds
from moodstream.stream.kafka.headers import MOST_AHEAD_MS
from moodstream.stream.kafka.log import read_since
from moodstream.stream.settings import KafkaSettings


async def deleted_among(settings: KafkaSettings, ids: Collection[str], since_ms: int) -> set[str]:
    """Of posts that were published from `since_ms` on, by a clock that may have been ahead."""
    if not (keys := {post_id.encode() for post_id in ids}):
        return set()
    deletes = read_since(settings, settings.deletes_topic, since_ms - MOST_AHEAD_MS)
    return {record.key.decode() async for record in deletes if record.key in keys}


async def drop_deleted_examples(settings: KafkaSettings, alerts: Sequence[Alert]) -> None:
    ids = [example.id for alert in alerts for example in alert.examples]
    since = min((milliseconds(alert.since or alert.start) for alert in alerts), default=0)
    deleted = await deleted_among(settings, ids, since)
    for alert in alerts:
        alert.examples = [example for example in alert.examples if example.id not in deleted]
