"""Image decoding, shared by training and serving."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pi_heif
from PIL import ExifTags, Image, UnidentifiedImageError

MAX_PIXELS = 120_000_000
# JPEG's own limit. Scaling takes memory for each pixel of a side, whatever the other side is.
MAX_SIDE = 65_535
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF")
ANIMATION_FRAMES = 3
# Above a phone's photo. A larger picture is converted and scaled in strips, never copied whole.
LARGE_PIXELS = 16_000_000
STRIP_PIXELS = 2_000_000
# These decoders hold four copies of a picture, where the others hold one or two.
_WASTEFUL_FORMATS = ("WEBP", "AVIF", "HEIF")
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# decode_image applies the caller's limit, before any pixel is read.
Image.MAX_IMAGE_PIXELS = None
pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)

Shape = tuple[int, int]  # width, height


class ImageError(ValueError):
    """The file is not an image that can be used."""


def decoding_pixels(file: bytes | Path, max_pixels: int = MAX_PIXELS) -> int:
    """From the header: the cost of decoding, in the pixels of a still PNG."""
    with _opened(file, max_pixels) as image:
        copies = 2 if image.format in _WASTEFUL_FORMATS else 1
        return image.width * image.height * max(copies, _frames_to_read(image, max_pixels)[-1] + 1)


def decode_image(
    file: bytes | Path, size: int, max_pixels: int = MAX_PIXELS, square: bool = True
) -> list[Image.Image]:
    """Return the picture as a person sees it, in RGB: a few frames if it moves.

    Each is size x size, or if not `square` in its own proportions and of no more pixels.
    """
    with _opened(file, max_pixels) as image:
        indices, frames = _frames_to_read(image, max_pixels), []
        shape = (size, size) if square else within(image.size, size**2)
        image.draft(None, shape)
        for index in indices:
            image.seek(index)
            frames.append(_scaled(image, shape))
        return frames


def within(shape: Shape, pixels: float) -> Shape:
    """The same proportions, in at most so many pixels."""
    scale = min(math.sqrt(pixels / math.prod(shape)), 1)
    return max(int(shape[0] * scale), 1), max(int(shape[1] * scale), 1)


def squared(frame: Image.Image, size: int) -> Image.Image:
    return frame.resize((size, size), Image.Resampling.BICUBIC)


@contextmanager
def _opened(file: bytes | Path, max_pixels: int) -> Iterator[Image.Image]:
    pixels = 0
    try:
        with Image.open(
            io.BytesIO(file) if isinstance(file, bytes) else file, formats=FORMATS
        ) as image:
            over = f"{image.width} x {image.height} pixels is over the limit of"
            pixels, wasteful = image.width * image.height, image.format in _WASTEFUL_FORMATS
            if pixels > (limit := max_pixels / 2 if wasteful else max_pixels):
                raise ImageError(
                    f"{over} {limit / 1e6:g} megapixels{f' for {image.format}' * wasteful}"
                )
            if max(image.size) > MAX_SIDE:
                raise ImageError(f"{over} {MAX_SIDE:,} a side")
            yield image
    except ImageError:
        raise
    except UnidentifiedImageError:
        raise ImageError(f"not an image in a known format ({', '.join(FORMATS)})") from None
    except MemoryError:
        if pixels <= LARGE_PIXELS:
            raise  # the fault is the machine's
        raise ImageError(f"there is too little memory for {pixels / 1e6:.0f} megapixels") from None
    except Exception as error:  # Pillow's decoders raise many types on damaged files
        raise ImageError(f"the image is damaged: {str(error) or type(error).__name__}") from error


def _frames_to_read(image: Image.Image, max_pixels: int) -> list[int]:
    # The extra pages of these are depth maps, thumbnails and other shots, not motion.
    if image.format in ("MPO", "TIFF", "HEIF"):
        return [image.tell()]
    # Reaching a frame decodes all before it, so the pixel limit bounds how far to go.
    count = min(getattr(image, "n_frames", 1), max_pixels // (image.width * image.height))
    return sorted(
        {int((part + 0.5) * count / ANIMATION_FRAMES) for part in range(ANIMATION_FRAMES)}
    )


def _scaled(image: Image.Image, shape: Shape) -> Image.Image:
    """`shape` is that of the stored picture, before it is turned upright."""
    image.load()
    turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    if image.width * image.height > LARGE_PIXELS:
        narrow, rows = Image.new("RGB", (shape[0], image.height)), STRIP_PIXELS // image.width
        for top in range(0, image.height, rows):
            strip = _in_rgb(image.crop((0, top, image.width, min(top + rows, image.height))))
            narrow.paste(strip.resize((shape[0], strip.height), Image.Resampling.BICUBIC), (0, top))
        image = narrow
    scaled = _in_rgb(image).resize(shape, Image.Resampling.BICUBIC)
    return scaled if turn is None else scaled.transpose(turn)


def _in_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        page = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(page, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
