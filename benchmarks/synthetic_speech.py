"""Sentences spoken by Piper, as media files. Needs the `benchmark` extra."""

from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download

VOICE = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
RATE = 22_050
FRAME_RATE = 25


def speak(sentences: Sequence[str]) -> list[np.ndarray]:
    """Each sentence's samples, followed by half a second of silence."""
    from piper import PiperVoice

    repository, file = VOICE
    model, config = (hf_hub_download(repository, file + end) for end in ("", ".json"))
    voice = PiperVoice.load(model, config)
    pause = np.zeros(RATE // 2, np.float32)
    return [
        np.concatenate([*(chunk.audio_float_array for chunk in voice.synthesize(text)), pause])
        for text in sentences
    ]


def write_clip(path: Path, samples: np.ndarray, pictures_from: Path | None = None) -> None:
    """An mp4 with this sound, over the frames of another clip in a loop."""
    with av.open(str(path), "w") as output:
        sound = output.add_stream("aac", RATE, layout="mono")
        if pictures_from:
            with av.open(str(pictures_from)) as source:
                frames = [frame.to_ndarray() for frame in source.decode(video=0)]
                picture = output.add_stream("libx264", FRAME_RATE, options={"preset": "superfast"})
                picture.width, picture.height = (
                    source.streams.video[0].width,
                    source.streams.video[0].height,
                )
            for pixels in islice(cycle(frames), len(samples) * FRAME_RATE // RATE):
                output.mux(picture.encode(av.VideoFrame.from_ndarray(pixels, "yuv420p")))
            output.mux(picture.encode())
        whole = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        whole.sample_rate = RATE
        output.mux(sound.encode(whole) + sound.encode())
