import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from moodstream.models.images import decoding
from moodstream.models.images.decoding import ImageError, decode_image
from tests.pictures import SUNSHINE, encode

SCENE = Image.open(io.BytesIO(SUNSHINE)).convert("RGB")


def distance(data, seen):
    (frame,) = decode_image(data, 64)
    expected = seen.convert("RGB").resize((64, 64))
    return np.abs(np.asarray(frame, float) - np.asarray(expected, float)).mean()


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("RGB", kind) for kind in ("JPEG", "WEBP", "AVIF", "GIF", "BMP", "TIFF")]
    + [("P", "PNG"), ("RGBA", "PNG"), ("CMYK", "JPEG")],
)
def test_each_form_looks_like_the_original(mode, kind):
    assert distance(encode(SCENE.convert(mode), kind), SCENE) < 4


def test_sixteen_bit_grey_is_scaled_not_clipped():
    grey = SCENE.convert("L")
    assert distance(encode(Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)), grey) < 1


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_exif_rotation_is_applied(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert distance(encode(SCENE.rotate(90), kind, exif=exif), SCENE) < 4


@pytest.mark.parametrize(
    "data",
    [
        encode(Image.new("RGBA", (9, 9), (255, 0, 0, 0))),
        encode(Image.new("LA", (9, 9), (0, 0))),
        encode(Image.new("P", (9, 9), 0), transparency=0),
        encode(Image.new("P", (9, 9), 0), "GIF", transparency=0),
    ],
    ids=["rgba", "grey", "palette", "gif"],
)
def test_what_is_transparent_shows_a_white_page(data):
    assert distance(data, Image.new("RGB", (9, 9), "white")) == 0


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG"])
def test_an_animation_is_seen_along_its_length(kind):
    first, *rest = (Image.new("RGB", (9, 9), (level,) * 3) for level in range(0, 225, 25))
    frames = decode_image(encode(first, kind, save_all=True, append_images=rest), 8)
    assert [frame.getpixel((4, 4))[0] for frame in frames] == pytest.approx([25, 100, 175], abs=3)


def test_too_many_pixels_are_refused_from_the_header():
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + SUNSHINE[24:29]
    bomb = SUNSHINE[:12] + header + struct.pack(">I", zlib.crc32(header)) + SUNSHINE[33:]
    with pytest.raises(ImageError, match="120 megapixels"):
        decode_image(bomb, 64)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"<html>", "not an image"), (SUNSHINE[:900], "damaged")],
    ids=["html", "cut"],
)
def test_a_bad_file_names_its_cause(data, cause):
    with pytest.raises(ImageError, match=cause):
        decode_image(data, 64)


@given(st.sampled_from(["JPEG", "PNG", "GIF", "WEBP"]), st.integers(0, 200), st.binary(max_size=4))
def test_any_damage_gives_frames_or_an_image_error(kind, at, junk):
    data = encode(SCENE.resize((24, 24)), kind)
    try:
        frames = decode_image(data[:at] + junk + data[at + len(junk) :], 8, max_pixels=10**6)
    except ImageError as error:
        assert str(error)
    else:
        assert {(frame.mode, frame.size) for frame in frames} == {("RGB", (8, 8))}


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mode", ["RGBA", "P"])
def test_in_strips_a_picture_looks_as_it_does_whole(monkeypatch, mode, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encode(SCENE.resize((200, 130)).convert(mode), exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    assert distance(data, upright) == 0
    monkeypatch.setattr(decoding, "LARGE_PIXELS", 1000)
    monkeypatch.setattr(decoding, "STRIP_PIXELS", 7000)
    assert distance(data, upright) < 0.5


def test_shapes_and_formats_that_take_more_memory_have_their_own_limits():
    with pytest.raises(ImageError, match="65,535 a side"):
        decode_image(encode(Image.new("L", (1, 70_000))), 8)
    with pytest.raises(ImageError, match=r"0\.5 megapixels for WEBP"):
        decode_image(encode(Image.new("L", (800, 800)), "WEBP"), 8, max_pixels=10**6)


def test_a_lack_of_memory_is_not_called_damage(monkeypatch):
    monkeypatch.setattr(decoding, "_scaled", lambda *_: bytearray(2**60))
    with pytest.raises(MemoryError):
        decode_image(SUNSHINE, 8)
    with pytest.raises(ImageError, match="too little memory for 25 megapixels"):
        decode_image(encode(Image.new("1", (5000, 5000))), 8)
