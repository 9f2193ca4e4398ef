"""Image decoding, shared by training and serving."""

import io

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

MAX_PIXELS = 120_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF")
ANIMATION_FRAMES = 3

# decode_image applies the caller's limit, before any pixel is read.
Image.MAX_IMAGE_PIXELS = None


class ImageError(ValueError):
    """The bytes are not an image that can be used."""


def decode_image(data: bytes, size: int, max_pixels: int = MAX_PIXELS) -> list[Image.Image]:
    """Return the picture as a person sees it, in RGB at size x size: a few frames if it moves."""
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            pixels = image.width * image.height
            if pixels > max_pixels:
                raise ImageError(
                    f"{image.width} x {image.height} pixels is over the limit of "
                    f"{max_pixels / 1e6:g} megapixels"
                )
            image.draft(None, (size, size))
            frames = []
            for index in _frames_to_read(image, affordable=max_pixels // pixels):
                image.seek(index)
                frames.append(_as_seen(image).resize((size, size), Image.Resampling.BICUBIC))
            return frames
    except ImageError:
        raise
    except UnidentifiedImageError:
        raise ImageError(f"not an image in a known format ({', '.join(FORMATS)})") from None
    except Exception as error:  # Pillow's decoders raise many types on damaged files
        raise ImageError(f"the image is damaged: {error}") from error


def _frames_to_read(image: Image.Image, affordable: int) -> list[int]:
    # The extra pages of a JPEG or a TIFF are depth maps and thumbnails, not motion.
    if image.format in ("MPO", "TIFF"):
        return [0]
    # Reaching a frame decodes all before it, so the pixel limit bounds how far to go.
    count = min(getattr(image, "n_frames", 1), affordable)
    return sorted(
        {int((part + 0.5) * count / ANIMATION_FRAMES) for part in range(ANIMATION_FRAMES)}
    )


def _as_seen(image: Image.Image) -> Image.Image:
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:  # else it would only copy
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        page = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(page, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
