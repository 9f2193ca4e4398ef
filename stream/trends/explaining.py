"""Giving an alert its reasons."""

import asyncio
import logging
from collections.abc import Sequence

from moodstream.analysis.phrases import Phrases, Said, Usual
from moodstream.feeds.bugs import describe_error
from moodstream.feeds.terms import Terms
from moodstream.records.trends import Alert, milliseconds
from moodstream.stream.kafka.log import Log
from moodstream.stream.settings import KafkaSettings
from moodstream.stream.trends.counting import Raised, merged
from moodstream.stream.trends.deletes import deleted_among
from moodstream.stream.trends.mentions import Mention, copies_in

log = logging.getLogger(__name__)

PHRASES, EXAMPLES = 5, 3


def explain(
    alert: Alert, now: Sequence[tuple[str, Said]], usual: Sequence[str], terms: Terms
) -> None:
    """`now` has each post's label towards the term."""
    leaning = [said for label, said in now if label == alert.direction]
    # The mean also moves when praise gives way to indifference.
    if len(leaning) < EXAMPLES:
        leaning = [said for label, said in now if label in (alert.direction, "neutral")]
    phrases = Phrases(leaning, Usual(usual, terms), terms)
    leading = phrases.leading(PHRASES, 1, distinct=False)
    alert.phrases = [phrase.text for phrase in leading]
    alert.examples = phrases.examples(leading, EXAMPLES)


async def explain_from_log(
    settings: KafkaSettings, source: Log, raised: Sequence[Raised], terms: Terms
) -> None:
    wanted = {offset for found in raised for offset in (*found.now, *found.usual)}
    mentions: dict[int, Mention] = {}
    for start, end in merged([offset, offset + 1] for offset in wanted):
        async for record in source.read(start, end):
            for copy in copies_in(record) if record.offset in wanted else ():
                if copy.mention:
                    mentions[record.offset] = copy.mention
    for alert, now, usual in raised:
        posts = [mentions[offset] for offset in now if offset in mentions]
        since = milliseconds(alert.since or alert.start)
        deleted = await deleted_among(settings, [post.id for post in posts], since)
        said = [
            (label, Said(post.id, post.text, score))
            for post in posts
            for term, label, score in post.verdicts
            if term == alert.term and post.id not in deleted
        ]
        texts = [mentions[offset].text for offset in usual if offset in mentions]
        try:
            await asyncio.to_thread(explain, alert, said, texts, terms)
        except Exception as error:  # the same posts would stop every worker that counts
            log.error("An alert goes without its reasons after %s", describe_error(error))
