"""The two input topics, and how each is read.

Each has a Faust app and a consumer group of its own. Sharing them would let a full buffer of
clips hold up text.
"""

from dataclasses import dataclass

from moodstream.stream.in_flight import BATCHES_IN_FLIGHT
from moodstream.stream.settings import WorkerSettings

CLIPS_IN_FLIGHT = 4


@dataclass(frozen=True)
class InputTopic:
    topic: str
    group: str
    fetched_at_once: int  # three fetches may wait in memory, and a record may be 16 MB
    in_flight: int
    downloads_in_flight: int  # apart, since a post that waits for a download costs no CPU
    stall_seconds: float
    moves_video: bool = False


def input_topics(settings: WorkerSettings) -> tuple[InputTopic, InputTopic]:
    posts = InputTopic(
        settings.posts_topic,
        settings.group,
        fetched_at_once=128,
        in_flight=BATCHES_IN_FLIGHT * settings.batch_size,
        downloads_in_flight=4096,
        stall_seconds=settings.stall_seconds,
        moves_video=True,
    )
    videos = InputTopic(
        settings.videos_topic,
        f"{settings.group}-videos",
        fetched_at_once=1,
        in_flight=CLIPS_IN_FLIGHT,
        downloads_in_flight=CLIPS_IN_FLIGHT,
        # Clips in flight share the model, so the first may end only when all nearly have.
        stall_seconds=settings.stall_seconds + 2 * CLIPS_IN_FLIGHT * settings.max_video_seconds,
    )
    return posts, videos
