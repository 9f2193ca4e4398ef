"""Sentences spoken by Piper, as media files. Needs the `benchmark` extra."""

from collections.abc import Sequence
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image

VOICES = [
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "en/en_US/john/medium/en_US-john-medium.onnx",
    "en/en_GB/cori/high/en_GB-cori-high.onnx",
]
RATE = 22_050
FRAME_RATE = 25


@cache
def _load(file: str) -> Any:
    from piper import PiperVoice

    model, config = (hf_hub_download("rhasspy/piper-voices", file + end) for end in ("", ".json"))
    return PiperVoice.load(model, config)


def speak(sentences: Sequence[str], voice_file: str = VOICES[0]) -> list[np.ndarray]:
    """Each sentence's samples, followed by half a second of silence."""
    voice = _load(voice_file)
    pause = np.zeros(RATE // 2, np.float32)
    return [
        np.concatenate([*(chunk.audio_float_array for chunk in voice.synthesize(text)), pause])
        for text in sentences
    ]


def frames_of(clip: Path) -> list[Image.Image]:
    with av.open(str(clip)) as source:
        return [frame.to_image() for frame in source.decode(video=0)]


def write_clip(path: Path, samples: np.ndarray, frames: Sequence[Image.Image] = ()) -> None:
    """An mp4 with this sound, over these frames in a loop."""
    with av.open(str(path), "w") as output:
        sound = output.add_stream("aac", RATE, layout="mono")
        if frames:
            picture = output.add_stream("libx264", FRAME_RATE, options={"preset": "superfast"})
            picture.width, picture.height = frames[0].size
            for image in islice(cycle(frames), len(samples) * FRAME_RATE // RATE):
                output.mux(picture.encode(av.VideoFrame.from_image(image)))
            output.mux(picture.encode())
        whole = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        whole.sample_rate = RATE
        output.mux(sound.encode(whole) + sound.encode())
