"""Clips made from the demo's, in other containers and with other faults."""

import io
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from benchmarks.drawn import font
from tests.pictures import SAMPLES

REVIEW = SAMPLES / "review.mp4"  # says: I waited an hour for cold soup, and it tasted terrible.
# Spoken by Piper's ljspeech voice: I love my new iPhone. The Nokia was terrible.
TWO_BRANDS = Path(__file__).with_name("two-brands.ogg")
RATE = 48_000
CODECS = {
    "mp4": ("libx264", "aac"),
    "mov": ("libx264", "aac"),
    "webm": ("libvpx", "libopus"),
    "mpg": ("mpeg2video", "mp2"),
    "ts": ("libx264", "aac"),
    "wav": (None, "pcm_s16le"),
    "mp3": (None, "libmp3lame"),
    "ogg": (None, "libopus"),
}


def speech():
    with av.open(REVIEW) as container:
        resampler = av.AudioResampler("fltp", "mono", RATE)
        parts = (part for frame in container.decode(audio=0) for part in resampler.resample(frame))
        return np.concatenate([part.to_ndarray()[0] for part in parts])


def silence(seconds):
    return np.zeros(int(seconds * RATE))


def still(picture, seconds):
    image = Image.open(io.BytesIO(picture)) if isinstance(picture, bytes) else picture
    return [(time, image.convert("RGB")) for time in np.arange(0, seconds, 0.2)]


def subtitled(text):
    image = Image.new("RGB", (720, 400), "#31404f")
    ImageDraw.Draw(image).text(
        (360, 300), text, "white", font(30, "DejaVuSans-Bold"), "mm", align="center"
    )
    return image


def record(path, sound=None, frames=(), rotation=0, **options):
    """`frames` are (time, image), so the frame rate may vary. `sound` may have two rows."""
    layout = "stereo" if np.ndim(sound) == 2 else "mono"
    picture_codec, sound_codec = CODECS[path.suffix[1:]]
    with av.open(path, "w", options=options) as output:
        packets = []
        if sound is not None:
            track = output.add_stream(sound_codec, RATE, layout=layout)
        if frames:
            picture = output.add_stream(picture_codec, 25, options={"g": "10"})
            picture.width, picture.height = frames[0][1].size
            if rotation:
                picture.set_display_rotation(rotation)
            for time, image in frames:
                frame = av.VideoFrame.from_image(image)
                frame.pts, frame.time_base = round(time * 25), Fraction(1, 25)
                packets += picture.encode(frame)
            packets += picture.encode()
        if sound is not None:
            whole = av.AudioFrame.from_ndarray(
                np.atleast_2d(sound).astype(np.float32), "fltp", layout
            )
            whole.sample_rate, whole.pts = RATE, 0
            packets += track.encode(whole) + track.encode()
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return path
