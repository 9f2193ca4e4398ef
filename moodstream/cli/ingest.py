"""`moodstream ingest bluesky` and `moodstream ingest mastodon`"""

import asyncio
import hashlib
from pathlib import Path

import typer
from platformdirs import user_state_path

from moodstream.cli.options import READING_ONLY, reporting_errors, with_settings
from moodstream.stream.ingest.cursor import Cursor
from moodstream.stream.ingest.following import Follower
from moodstream.stream.ingest.jetstream import Jetstream, JetstreamPlace
from moodstream.stream.ingest.mastodon import MastodonPlace, MastodonStream
from moodstream.stream.logs import log_as_json
from moodstream.stream.settings import BlueskySettings, IngestSettings, MastodonSettings


@with_settings(BlueskySettings, omit=READING_ONLY)
def bluesky(settings: BlueskySettings) -> None:
    """Follow Bluesky's Jetstream into the input topic, from where the last run stopped."""
    cursor = Cursor(_cursor_file(settings, "bluesky"), JetstreamPlace)
    log_as_json()
    asyncio.run(Follower(settings, Jetstream(settings.jetstream_url, settings), cursor).run())


@with_settings(MastodonSettings, omit=READING_ONLY)
def mastodon(settings: MastodonSettings) -> None:
    """Follow a Mastodon server into the input topic, from where the last run stopped."""
    file = _cursor_file(settings, "mastodon", settings.mastodon_server, settings.mastodon_stream)
    log_as_json()
    asyncio.run(Follower(settings, MastodonStream(settings), Cursor(file, MastodonPlace)).run())


def _cursor_file(settings: IngestSettings, feed: str, *source: str) -> Path:
    # Followers with other filters or targets must not move each other's cursor.
    identity = (settings.brokers, settings.posts_topic, settings.terms, settings.languages, *source)
    name = f"{feed}-{hashlib.sha256(ascii(identity).encode()).hexdigest()[:12]}.json"
    return settings.cursor_file or user_state_path("moodstream") / name


ingest = typer.Typer(no_args_is_help=True, help="Follow a live feed into the input topic.")
for _command in (bluesky, mastodon):
    ingest.command()(reporting_errors(_command))
