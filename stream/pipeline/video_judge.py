"""A clip's verdict: have it cut into segments, have each read, and join the readings."""

import asyncio
from pathlib import Path

import msgspec
import numpy as np

from moodstream.feeds.media import MediaError
from moodstream.feeds.posts import Rejected, Video
from moodstream.models.post.readout import with_picture
from moodstream.models.text.windows import window_weights
from moodstream.models.video.clips.plan import Segment
from moodstream.models.video.screen_words import new_passages
from moodstream.models.video.spec import LABELS
from moodstream.records.results import DECIMALS, Moment, label_of, score_of
from moodstream.stream.host.protocol import ClipJob, Job, Reading, Verdict
from moodstream.stream.pipeline.model_client import ModelClient
from moodstream.stream.settings import ScoringSettings

SEGMENTS_IN_A_BATCH = 8
# Fewer than a batch, so that a short clip gets in between the segments of a long one.
SEGMENTS_OF_ONE_CLIP = 4
_MODALITIES = ("text", "audio", "vision")


class VideoJudge:
    def __init__(self, settings: ScoringSettings) -> None:
        self.model = ModelClient(settings, "video", SEGMENTS_IN_A_BATCH, lambda _: 1)

    async def judge(
        self,
        caption: Job,
        video: Video,
        clip: tuple[Path, Path] | None,
        names: tuple[str, ...] = (),
    ) -> Verdict:
        """`clip` is the file and a folder to decode it into; without it, the transcript stands in.

        `names` are those to listen for. Raises MediaError if the file cannot be read.
        """
        segments: list[Segment] = []
        if clip is None:
            readings = [await self.model.judge(Job(video.transcript))]
            transcript = video.transcript or ""
        else:
            segments, readings = await self._read_clip(video, *clip, names)
            transcript = " ".join(reading.transcript for reading in readings if reading.transcript)
        if caption.text or caption.pictures:
            readings.append(await self.model.judge(caption))
        shown = new_passages(passage for reading in readings for passage in reading.passages)
        parts = await self._with_screen_words(readings, new_passages(shown, transcript))
        moments = []
        for segment, part in zip(segments, parts, strict=False):
            _, shares = _join(part)
            start, end = round(segment.start, 2), round(segment.end, 2)
            moments.append(
                Moment(start, end, label_of(shares), score_of(shares), part[0].transcript)
            )
        every = [reading for part in parts for reading in part]
        intensity, shares = _join(every)
        return Verdict(
            self.model.ready.model,
            [name for name in _MODALITIES if any(name in r.modalities for r in every)],
            {
                "probabilities": shares,
                "intensity": intensity,
                "transcript": transcript,
                "segments": moments,
            }
            | ({"image_text": "\n".join(shown)} if shown else {}),
            readings[-1].failed_images,
            unread=any(reading.unread for reading in readings),
        )

    async def _with_screen_words(
        self, readings: list[Reading], passages: list[str]
    ) -> list[list[Reading]]:
        """Each reading, and one of the passages that first appear in it, if any."""
        left, parts = set(passages), []
        for reading in readings:
            own = [passage for passage in dict.fromkeys(reading.passages) if passage in left]
            left -= {*own}
            parts.append([reading, *([await self.model.judge(Job("\n".join(own)))] if own else [])])
        return parts

    async def _read_clip(
        self, video: Video, file: Path, folder: Path, names: tuple[str, ...]
    ) -> tuple[list[Segment], list[Reading]]:
        turn = asyncio.Semaphore(SEGMENTS_OF_ONE_CLIP)

        async def read(segment: Segment) -> Reading:
            async with turn:
                return await self.model.judge(msgspec.structs.replace(segment, names=names))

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
    """The intensity and the probabilities. As in a post, pictures alone cannot overturn words."""
    said = [reading for reading in readings if "text" in reading.modalities]
    wordless = [r for r in readings if r.modalities and "text" not in r.modalities]
    value, shares = _weighed(said or wordless or readings)
    if said and wordless:
        seen_value, seen = _weighed(wordless)
        value += shares[LABELS.index("neutral")] * seen_value
        shares = with_picture(shares, seen)
    intensity = round(float(np.clip(value, -3, 3)), DECIMALS)
    return intensity, dict(zip(LABELS, shares.round(DECIMALS).tolist(), strict=True))


def _weighed(readings: list[Reading]) -> tuple[float, np.ndarray]:
    values = np.concatenate([reading.values for reading in readings])
    shares = np.concatenate([reading.probabilities for reading in readings])
    weights = window_weights(shares, LABELS)
    return float(weights @ values), weights @ shares
