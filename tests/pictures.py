import base64
import io
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "moodstream" / "samples"
SUNSHINE = (SAMPLES / "sunshine.png").read_bytes()
RAIN = (SAMPLES / "rain.png").read_bytes()


def encode(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def inline(data):
    return {"data": base64.b64encode(data).decode()}
