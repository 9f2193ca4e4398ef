"""`moodstream ingest bluesky` and `moodstream ingest mastodon`"""

import asyncio
import hashlib

from platformdirs import user_state_path

from moodstream.cli.options import READING_ONLY, with_settings
from moodstream.stream.ingest.cursor import Cursor
from moodstream.stream.ingest.feeds import Jetstream, MastodonStream
from moodstream.stream.ingest.following import Follower
from moodstream.stream.logs import log_as_json
from moodstream.stream.settings import BlueskySettings, MastodonSettings


@with_settings(BlueskySettings, omit=READING_ONLY)
def bluesky(settings: BlueskySettings) -> None:
    """Follow Bluesky's Jetstream into the input topic, from where the last run stopped."""
    # Followers with other filters or targets must not move each other's cursor.
    identity = (settings.brokers, settings.posts_topic, settings.terms, settings.languages)
    name = f"bluesky-{hashlib.sha256(ascii(identity).encode()).hexdigest()[:12]}.json"
    cursor = Cursor(settings.cursor_file or user_state_path("moodstream") / name)
    log_as_json()
    asyncio.run(Follower(settings, Jetstream(settings.jetstream_url), cursor).run())


@with_settings(MastodonSettings, omit=READING_ONLY)
def mastodon(settings: MastodonSettings) -> None:
    """Follow a Mastodon server's public stream into the input topic. It has no cursor."""
    token = settings.mastodon_token.get_secret_value().strip()
    feed = MastodonStream(settings.mastodon_server, settings.mastodon_stream, token, settings)
    log_as_json()
    asyncio.run(Follower(settings, feed, Cursor(None)).run())
