"""Posts drawn as people share them: in a screenshot, or as a caption over a photo."""

import io
import random
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont, ImageOps

_FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
# Names with a meaning, which must not colour the post.
_AUTHORS = ["Happy Customer", "Grumpy Old Cat", "Daily Joy", "Awful Puns", "City News"]
_THEMES = {"light": ("#ffffff", "#0f1419", "#536471"), "dark": ("#000000", "#e7e9ea", "#71767b")}


def font(size: int, name: str = "DejaVuSans") -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_FONTS / f"{name}.ttf", size)


def screenshot(text: str, theme: str, rng: random.Random) -> Image.Image:
    """With an author, a timestamp and buttons, at the size of a phone's or a browser's."""
    page, ink, grey = _THEMES[theme]
    width, unit = rng.choice([(600, 16), (750, 28), (1170, 44)])
    body = font(unit, rng.choice(["DejaVuSans", "DejaVuSerif"]))
    lines, author = _wrapped(text, body, width - 2 * unit), rng.choice(_AUTHORS)
    image = Image.new("RGB", (width, round(unit * (11 + 1.35 * len(lines)))), page)
    draw, small = ImageDraw.Draw(image), font(round(0.85 * unit))
    draw.ellipse((unit, unit, 3.4 * unit, 3.4 * unit), "#6a8caf")
    draw.text((4 * unit, unit), author, ink, font(unit, "DejaVuSans-Bold"))
    draw.text((4 * unit, 2.3 * unit), f"@{author.lower().replace(' ', '_')}", grey, small)
    draw.text((width - 5 * unit, unit), "Follow", ink, small)
    for at, line in enumerate(lines):
        draw.text((unit, unit * (4.3 + 1.35 * at)), line, ink, body)
    stamp = f"{rng.randint(1, 12)}:{rng.randint(10, 59)} PM · Mar {rng.randint(1, 28)}, 2026"
    draw.text((unit, image.height - 5.5 * unit), f"{stamp} · 1,204 Views", grey, small)
    for at, button in enumerate(["Reply", "Repost", f"{rng.randint(2, 99)} Likes", "Share"]):
        draw.text((unit + at * width / 4, image.height - 2.7 * unit), button, grey, small)
    return image


def captioned(text: str, photo: Image.Image, rng: random.Random) -> Image.Image:
    """White letters with a black edge, and a watermark in a corner."""
    image, bold = ImageOps.fit(photo.convert("RGB"), (800, 640)), font(36, "DejaVuSans-Bold")
    draw, caption = ImageDraw.Draw(image), "\n".join(_wrapped(text, bold, 740))
    place, anchor = rng.choice([((400, 20), "ma"), ((400, 570), "md")])
    draw.text(
        place, caption, "white", bold, anchor, align="center", stroke_width=3, stroke_fill="black"
    )
    draw.text((790, 632), rng.choice(_AUTHORS), "white", font(16), "rd")
    return image


def as_jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=85)
    return file.getvalue()


def _wrapped(text: str, letters: ImageFont.FreeTypeFont, width: int) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and letters.getlength(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
