import io
import random
from itertools import cycle

import numpy as np
import pytest
from PIL import Image, ImageDraw

from benchmarks import drawn
from moodstream.models.images import image_text, scripts
from moodstream.models.images.decoding import decode_image
from moodstream.models.images.image_text import PAGE_SIDE, Message, OcrReader, joined_messages
from moodstream.models.images.ocr import Recognised
from tests.pictures import SUNSHINE, encode

COMPLAINT = "Charged twice for one order, and the café never answers its phone"


@pytest.fixture(scope="module")
def reader():
    return OcrReader()


def read(reader, file):
    return reader.message(decode_image(file, PAGE_SIDE, square=False)).text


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


RUSSIAN = "Zorvia опять списала деньги дважды, а поддержка молчит уже третий день"
OTHER_SCRIPTS = [
    RUSSIAN,
    "Замовлення приїхало вчасно, дякую за чудову роботу",
    "Το νέο κινητό είναι φανταστικό, η μπαταρία κρατάει δύο μέρες",
    "СКОРО ВСЕ СТАНЕТ ХОРОШО, НЕТ СОМНЕНИЙ",
    "وصل الطلب متأخرا ولم يرد أحد على الهاتف",
]


def shot(text, theme="light"):
    return [drawn.screenshot(text, theme, random.Random(1))]


@pytest.mark.parametrize(("text", "theme"), [*zip(OTHER_SCRIPTS, cycle(["light", "dark"]))])
def test_other_scripts_are_read(reader, text, theme):
    assert reader.message(shot(text, theme)) == Message(text)


@pytest.mark.xfail(strict=True, reason="Tesseract takes these capitals for Cyrillic and Latin ones")
def test_greek_capitals_are_read(reader):
    text = "ΤΟ ΚΙΝΗΤΟ ΕΙΝΑΙ ΠΟΛΥ ΚΑΚΟ ΚΑΙ ΑΡΓΟ"
    assert reader.message(shot(text)) == Message(text)


def test_a_caption_in_another_script_is_told_from_its_photo(reader):
    text = "Лучший подарок, который я когда-либо получал"
    tones = np.random.default_rng(0).normal(128, 90, (40, 50)).clip(0, 255).astype(np.uint8)
    noise = Image.fromarray(tones).resize((800, 640), Image.Resampling.BICUBIC)
    assert reader.message([drawn.captioned(text, noise, random.Random(0))]) == Message(text)


def test_a_script_that_no_model_knows_is_unread_and_not_garbled(reader):
    assert reader.message(shot("ההזמנה הגיעה שבורה ואף אחד לא עונה לטלפון")) == Message("", True)


@pytest.mark.parametrize("program", [None, "#!/bin/sh\nexit 1"], ids=["missing", "broken"])
def test_without_tesseract_other_scripts_are_unread(reader, monkeypatch, tmp_path, program):
    if program:
        (tmp_path / "tesseract").write_text(program)
        (tmp_path / "tesseract").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(scripts, "_installed", scripts._installed.__wrapped__)
    assert reader.message(shot(RUSSIAN)) == Message("", True)


def test_emoji_and_latin_letters_never_start_tesseract(reader, monkeypatch):
    monkeypatch.setattr(scripts, "read_lines", None)
    message = reader.message(shot("Late again 😠😠😠😠 and nobody answers the phone"))
    assert message.text.endswith("nobody answers the phone")
    assert not message.unread


def test_latin_letters_that_are_hard_to_read_never_start_tesseract(reader, monkeypatch):
    monkeypatch.setattr(scripts, "read_lines", None)
    monkeypatch.setattr(reader.models, "read", lambda *_: Recognised("alittle moe efort", 0.7))
    assert reader.message(shot(COMPLAINT)) == Message("", True)


@pytest.mark.parametrize("text", ["I HATE MY PHONE AND MY BANK", "It needs a 10μF part, not 4kΩ"])
def test_capitals_and_units_are_not_taken_for_another_script(text):
    assert image_text._trusted(Recognised(text, 0.95)) == text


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
        return Recognised(COMPLAINT, 1)

    monkeypatch.setattr(reader.models, "read", measure)
    read(reader, encode(page))
    assert 0.9 < sum(lengths) / image_text.MOST_LENGTH <= 1.01


@pytest.mark.parametrize("shape", [(1, 1), (60_000, 1), (17, 30_000), (20, 20)])
def test_odd_shapes_have_no_words(reader, shape):
    assert read(reader, encode(Image.new("RGB", shape))) == ""


def test_a_passage_in_several_pictures_counts_once():
    assert joined_messages(["a\nb", "", "b\nc"]) == "a\nb\nc"
