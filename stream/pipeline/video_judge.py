"""A clip's verdict: have it cut into segments, have each read, and join the readings."""

import asyncio
from pathlib import Path

import numpy as np

from moodstream.feeds.media import MediaError
from moodstream.feeds.posts import Rejected, Video
from moodstream.models.text.windows import window_weights
from moodstream.models.video.clips.plan import Segment
from moodstream.models.video.spec import LABELS
from moodstream.stream.host.protocol import ClipJob, Job, Reading, Verdict
from moodstream.stream.pipeline.model_client import ModelClient
from moodstream.stream.records import DECIMALS, Moment, label_of, score_of
from moodstream.stream.settings import ScoringSettings

SEGMENTS_IN_A_BATCH = 8
# Fewer than a batch, so that a short clip gets in between the segments of a long one.
SEGMENTS_OF_ONE_CLIP = 4
_MODALITIES = ("text", "audio", "vision")


class VideoJudge:
    def __init__(self, settings: ScoringSettings) -> None:
        self.model = ModelClient(settings, "video", SEGMENTS_IN_A_BATCH, lambda _: 1)

    async def judge(self, caption: Job, video: Video, clip: tuple[Path, Path] | None) -> Verdict:
        """`clip` is the file and a folder to decode it into; without it, the transcript stands in.

        Raises MediaError if the file cannot be read.
        """
        segments: list[Segment] = []
        if clip is None:
            readings = [await self.model.judge(Job(video.transcript))]
            transcript = video.transcript or ""
        else:
            segments, readings = await self._read_clip(video, *clip)
            transcript = " ".join(reading.transcript for reading in readings if reading.transcript)
        moments = []
        for segment, reading in zip(segments, readings, strict=False):
            _, shares = _join([reading])
            start, end = round(segment.start, 2), round(segment.end, 2)
            moments.append(
                Moment(start, end, label_of(shares), score_of(shares), reading.transcript)
            )
        if caption.text or caption.pictures:
            readings.append(await self.model.judge(caption))
        intensity, shares = _join(readings)
        return Verdict(
            self.model.ready.model,
            [name for name in _MODALITIES if any(name in r.modalities for r in readings)],
            {
                "probabilities": shares,
                "intensity": intensity,
                "transcript": transcript,
                "segments": moments,
            },
            readings[-1].failed_images,
        )

    async def _read_clip(
        self, video: Video, file: Path, folder: Path
    ) -> tuple[list[Segment], list[Reading]]:
        turn = asyncio.Semaphore(SEGMENTS_OF_ONE_CLIP)

        async def read(segment: Segment) -> Reading:
            async with turn:
                return await self.model.judge(segment)

        try:
            job = ClipJob(file, folder, video.start or 0, video.end, video.transcript)
            if isinstance(segments := await self.model.judge(job), str):
                raise MediaError(segments)
            # All must end before the folder goes, even if one has failed.
            readings = [asyncio.ensure_future(read(segment)) for segment in segments]
            await asyncio.gather(*readings, return_exceptions=True)
            return segments, [reading.result() for reading in readings]
        except Rejected as rejected:
            raise MediaError(rejected.message) from None


def _join(readings: list[Reading]) -> tuple[float, dict[str, float]]:
    """The intensity and the probabilities. What held nothing to read does not count."""
    readings = [reading for reading in readings if reading.modalities] or readings
    values = np.concatenate([reading.values for reading in readings])
    shares = np.concatenate([reading.probabilities for reading in readings])
    weights = window_weights(shares, LABELS)
    joined = (weights @ shares).round(DECIMALS).tolist()
    return round(float(weights @ values), DECIMALS), dict(zip(LABELS, joined, strict=True))
