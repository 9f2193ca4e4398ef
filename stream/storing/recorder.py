"""Writing each scored post to `sentiment-mentions`."""

import msgspec

from moodstream.analysis.excerpts import EXCERPT_CHARS, excerpt
from moodstream.analysis.series import DAY
from moodstream.feeds.dates import read_date
from moodstream.feeds.posts import Post, to_json
from moodstream.feeds.terms import Terms
from moodstream.records.results import Result
from moodstream.records.scored import ScoredPost, scored_post
from moodstream.records.trends import milliseconds
from moodstream.stream.kafka.headers import Arrival
from moodstream.stream.kafka.writer import RecordTooLarge, Writer
from moodstream.stream.settings import WorkerSettings
from moodstream.stream.threads import to_thread_if_large
from moodstream.stream.trends.watched import Watched


class Recorder:
    """A call returns once the broker has the record."""

    def __init__(self, settings: WorkerSettings, writer: Writer, watched: Watched) -> None:
        self._settings, self._writer, self._watched = settings, writer, watched

    async def record(self, post: Post, result: Result, arrival: Arrival) -> None:
        if not (terms := self._watched.terms) and not self._settings.keeps_history:
            return
        scored = scored_post(post, result, terms, *arrival, own_time(post.created_at, arrival.ms))
        if (chars := self._settings.excerpt_chars) is not None:
            size = len(scored.text) + len(scored.media_text)
            scored = await to_thread_if_large(size, shortened, scored, terms, chars)
        try:
            await self._write(scored)
        except RecordTooLarge:
            await self._write(shortened(scored, terms, EXCERPT_CHARS))

    async def _write(self, record: ScoredPost) -> None:
        await self._writer.write(self._settings.mentions_topic, record.id, to_json(record))


def shortened(post: ScoredPost, terms: Terms, chars: int | None) -> ScoredPost:
    if chars is None or len(post.text) + len(post.media_text) <= chars:
        return post
    text = excerpt(post.text, post.media_text, terms=terms, chars=chars)
    url = post.url if chars else None  # a link may spell out the title
    return msgspec.structs.replace(post, text=text, media_text="", is_whole=False, url=url)


def own_time(created_at: str | None, published_ms: int) -> int:
    """When it was written. No post is written after it is published."""
    readings = [found for found in read_date(created_at) if found] if created_at else []
    if not (past := [found for found in readings if milliseconds(found) <= published_ms]):
        return published_ms
    latest = max(past)
    # Today's date alone says less than the time of publishing does.
    is_date = (latest.hour, latest.minute, latest.second) == (0, 0, 0) and ":" not in str(
        created_at
    )
    is_today = is_date and published_ms - milliseconds(latest) < DAY
    return published_ms if is_today else max(milliseconds(latest), 1)
