"""A record known to be good, to tell a fault of the system from a fault of one record."""

import base64
import io
import uuid
import wave

from moodstream.feeds.posts import to_json

# One white pixel, as a GIF.
_PICTURE = "R0lGODlhAQABAIAAAP///wAAACwAAAAAAQABAAACAkQBADs="
_SAMPLE_RATE = 8000


def canary_record(with_video: bool) -> bytes:
    """With new words each time, so that it passes the models and not just the cache."""
    post: dict[str, object] = {"text": f"A test, {uuid.uuid4()}", "images": [{"data": _PICTURE}]}
    if with_video:
        with wave.open(file := io.BytesIO(), "wb") as sound:
            sound.setparams((1, 2, _SAMPLE_RATE, 0, "NONE", ""))
            sound.writeframes(bytes(_SAMPLE_RATE))
        post["video"] = {"data": base64.b64encode(file.getvalue()).decode()}
    return to_json(post)
