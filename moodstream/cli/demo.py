"""`moodstream demo`"""

import asyncio
import json
import tempfile
from contextlib import ExitStack
from pathlib import Path

from moodstream.cli.input_file import InputFile
from moodstream.cli.options import with_settings
from moodstream.cli.publish import publish_file
from moodstream.cli.services import interrupt_on_termination
from moodstream.cli.terminal import Printer, print_stderr
from moodstream.errors import StartupError
from moodstream.stream.kafka.clients import topic_reader
from moodstream.stream.local.launcher import LocalWorker, local_services
from moodstream.stream.settings import KafkaSettings, ScoringSettings

SAMPLES = Path(__file__).parents[1] / "samples" / "posts.jsonl"
# A first start downloads the backbones.
MODEL_SECONDS = 3600
RESULT_SECONDS = 600


@with_settings(
    ScoringSettings,
    omit=set(ScoringSettings.model_fields) - {"post_model", "video_model", "device"},
)
def demo(settings: ScoringSettings) -> None:
    """Start private Kafka, Redis and a worker, send sample posts through, and print the results."""
    interrupt_on_termination()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="moodstream-")))
        services = stack.enter_context(local_services(folder, announce=print_stderr))
        addresses = {"brokers": services.brokers, "redis_url": services.redis_url, "store": ""}
        worker = LocalWorker(
            folder / "worker.log", settings.model_dump(exclude_unset=True) | addresses
        )
        print_stderr("Starting a worker (the first start downloads 2 GB and builds the engine)")
        stack.callback(worker.stop)
        worker.start()
        worker.wait_until_ready(MODEL_SECONDS)
        asyncio.run(_round_trip(KafkaSettings.model_construct(brokers=services.brokers)))
        print_stderr("\nStopping the worker, Kafka and Redis")


async def _round_trip(settings: KafkaSettings) -> None:
    posts = {post["id"]: post for post in map(json.loads, SAMPLES.read_bytes().splitlines())}
    await publish_file(InputFile(str(SAMPLES), settings), settings)
    print_stderr(f"Published {len(posts)} posts to `posts`. Read back from `sentiment`:\n")
    results: dict[str, dict[str, object]] = {}
    outputs = (settings.sentiment_topic, settings.errors_topic)
    async with topic_reader(settings, *outputs, from_beginning=True) as reader:
        while len(results) < len(posts):
            try:
                record = await asyncio.wait_for(reader.getone(), RESULT_SECONDS)
            except TimeoutError:
                raise StartupError(f"only {len(results)} of {len(posts)} results came") from None
            results[record.key.decode()] = json.loads(record.value)
    printer = Printer(table=True)
    for post_id, post in posts.items():
        media = [f"<{medium['path']}>" for medium in post.get("images", ())]
        media += [f"<{post['video']['path']}>"] if "video" in post else []
        printer.show(results[post_id], " ".join([post.get("text", ""), *media]).strip())
