"""Time and memory for clips through Kafka, and the latency of text posts meanwhile."""

import asyncio
import json
import shutil
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
import typer

from benchmarks.deployment import resident_mb, round_trip, running_worker
from benchmarks.synthetic_speech import RATE, frames_of, speak, write_clip
from moodstream.stream.local.launcher import LocalWorker
from moodstream.stream.settings import KafkaSettings
from moodstream.train.label_files import label_rows

TEXT_POSTS_PER_SECOND = 20
SENTENCES = 12


async def measure(
    settings: KafkaSettings, worker: LocalWorker, clip: str, texts: list[str]
) -> tuple[float, float, list[float]]:
    """The clip's seconds, the worker's peak MB, and the latencies of `texts` sent meanwhile."""
    scoring = asyncio.create_task(round_trip(settings, [{"id": clip, "video": {"path": clip}}]))
    latencies: list[float] = []

    async def keep_posting() -> None:
        for start in count(step=100):
            if scoring.done() or not (chunk := texts[start : start + 100]):
                return
            posts = [{"id": str(start + at), "text": text} for at, text in enumerate(chunk)]
            outputs = await round_trip(settings, posts, pause=1 / TEXT_POSTS_PER_SECOND)
            latencies.extend(output["seconds"] for output in outputs)

    posting, peak = asyncio.create_task(keep_posting()), 0.0
    while not scoring.done():
        peak = max(peak, resident_mb(worker))
        await asyncio.sleep(0.2)
    await posting
    (result,) = scoring.result()
    if not result.get("transcript"):
        raise RuntimeError(f"{clip} was not transcribed: {result}")
    return result["seconds"], peak, latencies


def main(data_dir: Path = Path("../shared/data")) -> None:
    rows = label_rows(data_dir / "mosei" / "label.csv", "text")
    speech = np.concatenate(speak([next(rows)[1]["text"] for _ in range(SENTENCES)]))
    lines = (data_dir / "tweets" / "train.jsonl").read_bytes().splitlines()
    tweets = [json.loads(line)["text"] for line in lines]
    warm_up, face, *_ = sorted((data_dir / "clips").iterdir())
    frames = frames_of(face)
    with tempfile.TemporaryDirectory() as folder:
        for source, name in ((warm_up, "warm-up.mpg"), (face, "3.mpg")):
            shutil.copy(source, Path(folder, name))
        for seconds in (10, 600):
            write_clip(Path(folder, f"{seconds}.mp4"), np.resize(speech, seconds * RATE), frames)
        with running_worker(media_folder=folder) as (settings, worker):
            asyncio.run(measure(settings, worker, "warm-up.mpg", tweets[-100:]))
            print("| Clip | Seconds | Of playing time | Peak MB |\n| --- | --- | --- | --- |")
            for clip, texts in (("3.mpg", []), ("10.mp4", []), ("600.mp4", tweets)):
                took, peak, latencies = asyncio.run(measure(settings, worker, clip, texts))
                length = int(Path(clip).stem)
                print(
                    f"| {length} s | {took:.1f} | {took / length:.2f} | {peak:,.0f} |", flush=True
                )
    median, slow = np.percentile(latencies, [50, 99])
    print(f"{len(latencies):,} text posts meanwhile: median {median:.3f} s, p99 {slow:.3f} s")


if __name__ == "__main__":
    typer.run(main)
