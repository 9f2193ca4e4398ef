import io
import random

import pytest
from PIL import Image, ImageDraw

from benchmarks import drawn
from moodstream.models.images import image_text
from moodstream.models.images.decoding import decode_image
from moodstream.models.images.image_text import PAGE_SIDE, OcrReader, joined_messages
from tests.pictures import SUNSHINE, encode

COMPLAINT = "Charged twice for one order, and the café never answers its phone"


@pytest.fixture(scope="module")
def reader():
    return OcrReader()


def read(reader, file):
    return reader.message(decode_image(file, PAGE_SIDE, square=False))


def test_a_screenshot_gives_its_post_alone_however_it_is_stored(reader):
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = drawn.screenshot(COMPLAINT, "dark", random.Random(0)).rotate(90, expand=True)
    assert read(reader, encode(turned, "JPEG", exif=exif)) == COMPLAINT


def test_a_caption_is_read_without_its_watermark(reader):
    meme = drawn.captioned(COMPLAINT, Image.open(io.BytesIO(SUNSHINE)), random.Random(0))
    assert read(reader, encode(meme)) == COMPLAINT


def test_small_print_on_a_large_screen_is_read(reader):
    screen = Image.new("RGB", (1920, 1080), "white")
    ImageDraw.Draw(screen).text((700, 400), COMPLAINT, "black", drawn.font(15))
    assert read(reader, encode(screen)) == COMPLAINT


def test_a_photo_without_text_gets_one_glance(reader, monkeypatch):
    find, looks = reader.models.find, []
    monkeypatch.setattr(reader.models, "find", lambda p: looks.append(p.size / 3) or find(p))
    photo = Image.radial_gradient("L").resize((3000, 2000))
    assert read(reader, encode(photo, "JPEG")) == ""
    assert looks == [pytest.approx(image_text.GLANCE_PIXELS, rel=0.15)]


def test_a_page_of_dense_print_is_read_only_so_far(reader, monkeypatch):
    page, lengths = Image.new("RGB", (620, 1300), "white"), []
    ImageDraw.Draw(page).text((8, 8), f"{COMPLAINT}\n" * 55, "black", drawn.font(16), spacing=8)

    def measure(_, box):
        lengths.append((box[1, 0] - box[0, 0]) / (box[3, 1] - box[0, 1]))
        return COMPLAINT, 1

    monkeypatch.setattr(reader.models, "read", measure)
    read(reader, encode(page))
    assert 0.9 < sum(lengths) / image_text.MOST_LENGTH <= 1.01


@pytest.mark.parametrize("shape", [(1, 1), (60_000, 1), (17, 30_000), (20, 20)])
def test_odd_shapes_have_no_words(reader, shape):
    assert read(reader, encode(Image.new("RGB", shape))) == ""


def test_a_passage_in_several_pictures_counts_once():
    assert joined_messages(["a\nb", "", "b\nc"]) == "a\nb\nc"
