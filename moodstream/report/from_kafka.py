"""The posts of the live trends: what the log of mentions still holds, counted as the workers do."""

from moodstream.errors import StartupError
from moodstream.feeds.terms import MOST_TERMS, Terms
from moodstream.records.trends import Alert, TrendWindow, moment, read_trend
from moodstream.report.heard import Heard, Hearing
from moodstream.stream.kafka.clients import admin_client
from moodstream.stream.kafka.log import read_since
from moodstream.stream.settings import KafkaSettings
from moodstream.stream.trends.deletes import deleted_among, drop_deleted_examples
from moodstream.stream.trends.mentions import copies_in
from moodstream.stream.trends.settings import TrendOptions
from moodstream.stream.trends.term_list import term_list, terms_topic
from moodstream.stream.trends.windows import Windows

# A report spans thousands of windows, so each keeps fewer posts without terms than a worker's does.
MOST_UNNAMED = 1000


async def live_hearing(settings: KafkaSettings, wanted: Terms, since_ms: int) -> Hearing:
    alerts: dict[str, Alert] = {}
    width_ms = TrendOptions().trend_seconds * 1000
    async for record in read_since(settings, settings.trends_topic, since_ms):
        if isinstance(trend := read_trend(record.value), Alert):
            alerts[trend.key] = trend
        elif isinstance(trend, TrendWindow):
            width_ms = max(round((trend.end - trend.start).total_seconds()), 1) * 1000
    await drop_deleted_examples(settings, [*alerts.values()])
    posts = await _posts(settings, since_ms, width_ms)
    deleted = await deleted_among(settings, [post.id for post in posts], since_ms)
    for post in posts:
        if post.id in deleted:
            post.text = ""
    counted = dict.fromkeys(term for post in posts for term, *_ in post.verdicts)
    if not counted:
        raise StartupError(
            f"{settings.mentions_topic} holds no posts about a watched term in that time. "
            "Give a FILE to report on, or see `moodstream terms list`"
        )
    watched = await _watched(settings)
    if unknown := [name for name in wanted.names if name not in counted | watched]:
        raise StartupError(f"{unknown[0]!r} is not watched. The trends have: {', '.join(counted)}")
    # A term that is no longer watched is known only by its name.
    names = wanted.names or [*watched | counted][:MOST_TERMS]
    definitions = (watched.get(name, name) for name in names)
    return Hearing("the live trends", posts, Terms(",".join(definitions)), [*alerts.values()])


async def _posts(settings: KafkaSettings, since_ms: int, width_ms: int) -> list[Heard]:
    windows, heard = Windows(most_unnamed=MOST_UNNAMED), {}
    async for record in read_since(settings, settings.mentions_topic, since_ms):
        for copy in copies_in(record):
            windows.add(copy.published_ms // width_ms, copy, record.offset, is_news=False)
            if mention := copy.mention:
                heard[record.offset] = Heard(
                    mention.id, None, mention.verdicts, mention.text, mention.feelings
                )
    posts = []
    for number in windows:
        for held in windows.posts(number):
            posts.append(heard[held.offset])
            posts[-1].time = moment(number * width_ms)
    return posts


async def _watched(settings: KafkaSettings) -> dict[str, str]:
    async with admin_client(settings) as admin:
        if terms_topic(settings) not in await admin.list_topics():
            return {}
    async with term_list(settings) as listed:
        return listed.terms.definitions
