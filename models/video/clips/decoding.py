"""Reading a container with PyAV. Samples and frames go to files, so memory stays flat."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from moodstream.feeds.limits import Limits
from moodstream.feeds.media import MediaError
from moodstream.models.video.clips.channels import Downmix
from moodstream.models.video.clips.plan import AUDIO_FILE, SAMPLE_RATE, frame_file
from moodstream.models.video.clips.stills import Stills

# Only self-contained formats: a playlist would make FFmpeg open other files and URLs.
FORMATS = "mov,matroska,mpeg,mpegvideo,mpegts,avi,flv,asf,gif,ogg,mp3,wav,flac,aac,aiff,amr"
FRAME_SECONDS = 4
# Where captions stand in for speech they change fast, so more frames are read than are seen.
PAGES_PER_FRAME = 3
# Past this length, key frames alone are decoded, provided that they are frequent.
KEY_FRAMES_FROM_SECONDS = 30
KEY_FRAME_GAP_SECONDS = 11
# Headers round, and audio may jitter, by less than this.
SLACK_SECONDS = 0.25
# Tags need not be UTF-8. PyAV 19, which needs Python 3.12, no longer has to be told.
_LENIENT: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__[:2]) < 19 else {}


@dataclass
class Decoded:
    start: float
    end: float
    has_audio: bool = False
    frames: list[float] = field(default_factory=list)
    pages: list[float] = field(default_factory=list)


def decode_clip(
    path: Path,
    start: float,
    end: float | None,
    folder: Path,
    limits: Limits,
    is_captioned: Callable[[Decoded], bool],
) -> Decoded:
    """Write 16 kHz mono samples, and a frame every few seconds, into `folder`.

    `is_captioned` is asked once the samples are there.
    """
    with _as_media_error():
        stop, key_frames_only = _survey(path, start, end, limits)
        decoded = Decoded(start, stop)
        with _open(path, start) as container:
            if container.streams.audio:
                decoded.has_audio = _write_audio(container, decoded, folder / AUDIO_FILE)
        pages = PAGES_PER_FRAME if is_captioned(decoded) else 1
        with _open(path, start) as container:
            if picture := _picture_stream(container):
                picture.codec_context.options = {"max_pixels": str(limits.max_video_pixels)}
                keys_do = key_frames_only and pages == 1
                picture.codec_context.skip_frame = "NONKEY" if keys_do else "NONREF"
                decoded.pages = _write_frames(container, picture, decoded, folder, pages)
                decoded.frames = decoded.pages[pages // 2 :: pages]
    if not (decoded.has_audio or decoded.frames):
        raise MediaError("the file has no sound or picture that can be decoded")
    return decoded


def check_is_clip(path: Path) -> None:
    """From its headers, without decoding."""
    with _as_media_error(), _open(path, 0) as container:
        _streams(container)


@contextmanager
def _as_media_error() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise MediaError(
            f"the file is damaged, cut short or not a video: {error.strerror}"
        ) from None


@contextmanager
def _open(path: Path, start: float) -> Iterator[InputContainer]:
    options = {"format_whitelist": FORMATS, "protocol_whitelist": "none"}
    with (
        path.open("rb") as file,
        av.open(file, "r", container_options=options, **_LENIENT) as container,
    ):
        # Some formats land after the time asked for, so aim well before it.
        if start > KEY_FRAME_GAP_SECONDS:
            container.seek(int((_origin(container) + start - KEY_FRAME_GAP_SECONDS) * av.time_base))
        yield container


def _origin(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base


def _picture_stream(container: InputContainer) -> av.VideoStream | None:
    cover_art = av.stream.Disposition.attached_pic
    return next((s for s in container.streams.video if not s.disposition & cover_art), None)


def _streams(container: InputContainer) -> list[Any]:
    picture = _picture_stream(container)
    streams = [*container.streams.audio[:1], *([picture] if picture else [])]
    if not streams or not all(stream.codec_context for stream in streams):
        raise MediaError("the file has no sound or picture in a known codec")
    return streams


def _survey(path: Path, start: float, end: float | None, limits: Limits) -> tuple[float, bool]:
    """Check the limits from the packets alone. Return the real end, and if key frames will do."""
    with _open(path, 0) as container:
        picture, origin = _picture_stream(container), _origin(container)
        streams = _streams(container)
        size = picture.codec_context if picture else None
        if size and size.width * size.height > limits.max_video_pixels:
            raise MediaError(
                f"frames of {size.width} x {size.height} are over the limit of "
                f"{limits.max_video_pixels / 1e6:g} megapixels"
            )
        wanted, last, keys = inf if end is None else end, 0.0, []
        for packet in container.demux(streams):
            if packet.pts is None or not packet.time_base:
                continue
            time = float(packet.pts * packet.time_base) - origin
            last = max(last, time + float((packet.duration or 0) * packet.time_base))
            if min(last, wanted) - start > limits.max_video_seconds + SLACK_SECONDS:
                raise MediaError(
                    f"the clip is over the limit of {limits.max_video_seconds:g} s; "
                    "choose a part with `start` and `end`"
                )
            if packet.stream is picture and packet.is_keyframe and start <= time < wanted:
                keys.append(time)
            if last >= wanted:
                break
        declared = (container.duration or 0) / av.time_base
        # These formats guess their length from the bit rate.
        guessed = container.format.name in ("mp3", "aac", "mpeg", "mpegts", "mpegvideo", "amr")
    if not guessed and last < 0.9 * min(declared, wanted) - SLACK_SECONDS:
        raise MediaError(f"the file is cut short: it holds {last:.1f} s of {declared:.1f} s")
    if last <= start:
        raise MediaError(f"the clip ends at {last:.1f} s, which leaves nothing after `start`")
    stop = min(last, wanted)
    longest_gap = max(b - a for a, b in pairwise([start, *keys, stop]))
    return stop, stop - start > KEY_FRAMES_FROM_SECONDS and longest_gap <= KEY_FRAME_GAP_SECONDS


def _frames(container: InputContainer, stream: av.AudioStream | av.VideoStream) -> Iterator[Any]:
    started = False
    for packet in container.demux(stream):
        try:
            for frame in packet.decode():
                started = True
                yield frame
        except av.InvalidDataError:
            # A recording, or a seek, may begin in the middle of a frame.
            if started:
                raise


def _write_audio(container: InputContainer, clip: Decoded, path: Path) -> bool:
    origin, total = _origin(container) + clip.start, round((clip.end - clip.start) * SAMPLE_RATE)
    resampler, layout, position, heard = None, None, None, False
    downmix = Downmix()
    with path.open("wb") as file:
        for frame in _frames(container, container.streams.audio[0]):
            if layout != (layout := (frame.sample_rate, frame.layout.name, frame.format.name)):
                channels = "mono" if frame.layout.nb_channels == 1 else "stereo"
                resampler = av.AudioResampler("s16p", channels, SAMPLE_RATE)
            stamped = round(((frame.time or 0) - origin) * SAMPLE_RATE)
            # Samples follow each other, unless the timestamps show a real gap.
            if position is None or stamped - position > SLACK_SECONDS * SAMPLE_RATE:
                position = stamped
            assert resampler is not None
            for part in resampler.resample(frame):
                samples = downmix(part.to_ndarray())[max(-position, 0) : max(total - position, 0)]
                if len(samples):
                    file.seek(2 * max(position, 0))
                    heard = bool(file.write(samples.tobytes()))
                position += part.samples
            if position >= total:
                break
        file.truncate(2 * total)
    return heard


def _write_frames(
    container: InputContainer, picture: av.VideoStream, clip: Decoded, folder: Path, pages: int
) -> list[float]:
    """Keep the frame on show at so many points in each stretch of about FRAME_SECONDS."""
    count = pages * max(round((clip.end - clip.start) / FRAME_SECONDS), 1)
    targets = [clip.start + (at + 0.5) * (clip.end - clip.start) / count for at in range(count)]
    origin, on_show = _origin(container), None
    stills = Stills(float(picture.sample_aspect_ratio or 1))
    kept: list[float] = []

    def keep(frame: av.VideoFrame) -> None:
        frame_file(folder, targets[len(kept)]).write_bytes(stills.of(frame))
        kept.append(targets[len(kept)])

    for frame in _frames(container, picture):
        while len(kept) < count and (frame.time or 0) - origin > targets[len(kept)]:
            keep(on_show or frame)
        if len(kept) == count:
            break
        on_show = frame
    while on_show and len(kept) < count:
        keep(on_show)
    return kept
