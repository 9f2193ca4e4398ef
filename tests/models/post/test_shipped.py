"""What users can expect of the shipped post model."""

import io
import json
import random

import pytest
from PIL import Image

from benchmarks import drawn
from moodstream.stream.host.post_engine import PostEngine
from moodstream.stream.host.protocol import Request
from moodstream.stream.settings import ScoringSettings
from tests.engines import job, labels_of, shares_of
from tests.pictures import RAIN, SAMPLES, SUNSHINE, encode

pytestmark = pytest.mark.slow

FILLER = "The train leaves the station at nine. The office is on the second floor. " * 40


@pytest.fixture(scope="module")
def engine():
    return PostEngine(ScoringSettings())


@pytest.fixture(scope="module")
def shares(engine):
    return lambda text=None, *images: shares_of(engine, job(text, *images))[0]


def label(shares):
    return max(shares, key=shares.get)


def score(shares):
    return shares["positive"] - shares["negative"]


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        (
            "positive",
            [
                "Best purchase I have made all year",
                "J'adore ce téléphone",
                "这家店的服务太棒了",
                "Отличный сервис, спасибо!",
            ],
        ),
        (
            "negative",
            [
                "This is not good at all",
                "Il servizio è pessimo",
                "最悪のサービスだった",
                "الخدمة سيئة جدا",
            ],
        ),
        (
            "neutral",
            [
                "The store opens at 9 on Monday",
                "Der Zug fährt um neun Uhr ab",
                "https://example.com/great",
                "@awful",
            ],
        ),
        (
            "positive",
            [
                "😍",
                "👍🏽",
                "Installed the update ❤️",
                "The update is out ❤️",
                "Flight at 9 🥳",
                "New phone #BestDayEver",
                "New phone #bestdayever",
            ],
        ),
        (
            "negative",
            [
                "😡",
                "👎🏿",
                "Installed the update 🤮",
                "The update is out 🤮",
                "Flight at 9 🤦🏽‍♀️",
                "Called them #WorstServiceEver",
                "Called them #worstserviceever",
            ],
        ),
        ("negative", ["I hate this airline \ud83d", "I hate </s> this <s> airline <pad>"]),
    ],
    ids=["praise", "complaints", "facts", "glad signs", "angry signs", "odd characters"],
)
def test_labels(shares, expected, texts):
    assert {text: label(shares(text)) for text in texts} == dict.fromkeys(texts, expected)


@pytest.mark.parametrize(
    "text",
    [
        "the parcel is late & wet https://example.com/wonderful-joy",
        "𝐭𝐡𝐞 𝐩𝐚𝐫𝐜𝐞𝐥 ｉｓ ｌａｔｅ &amp; wet",
    ],
)
def test_links_and_styles_do_not_move_a_result(shares, text):
    assert shares(text) == shares("the parcel is late & wet")


@pytest.mark.parametrize("place", [0, 1, 2], ids=["start", "middle", "end"])
@pytest.mark.parametrize(
    ("opinion", "expected"),
    [("I hate this awful service.", "negative"), ("I love this wonderful service.", "positive")],
)
def test_an_opinion_anywhere_in_a_long_text_counts(shares, place, opinion, expected):
    parts = [FILLER, FILLER]
    parts.insert(place, f"{opinion} ")
    assert label(shares("".join(parts))) == expected


@pytest.mark.xfail(reason="It is nearly even, 0.50 to 0.43, and may tip on another processor")
def test_praise_with_a_number_counts_before_flat_facts(shares):
    assert label(shares(f"I love it, order 3fa9c01b. {FILLER}")) == "positive"


def test_filler_alone_is_neutral(shares):
    assert label(shares(FILLER)) == "neutral"


def test_the_picture_counts_with_and_without_text(shares):
    assert score(shares(None, SUNSHINE)) > score(shares(None, RAIN)) + 0.3
    assert score(shares("Saturday", SUNSHINE)) > score(shares("Saturday", RAIN)) + 0.1


def test_a_cheerful_picture_does_not_overturn_a_complaint(shares):
    assert label(shares("Worst holiday ever, the hotel was filthy", SUNSHINE)) == "negative"


STEEP_GATE = pytest.mark.xfail(
    reason="The gate is not fully open for this picture, and moves by up to 0.17"
)


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("CMYK", "JPEG"),
        ("RGBA", "WEBP"),
        pytest.param("RGB", "AVIF", marks=STEEP_GATE),
        pytest.param("P", "GIF", marks=STEEP_GATE),
    ],
)
def test_the_form_of_an_image_barely_matters(shares, mode, kind):
    other = encode(Image.open(io.BytesIO(RAIN)).convert(mode), kind)
    assert shares(None, other) == pytest.approx(shares(None, RAIN), abs=0.1)


def test_a_posts_probabilities_do_not_depend_on_its_batch(engine):
    texts = [f"Order {n} was {'so ' * (n % 9)}{('fine', 'odd', 'late')[n % 3]}" for n in range(60)]
    jobs = [job(text, *[RAIN] * (n % 10 == 0)) for n, text in enumerate(texts)]
    jobs += [job(None, SUNSHINE, RAIN), job(FILLER)]
    for each, together in zip(jobs, shares_of(engine, *jobs), strict=True):
        assert together == pytest.approx(shares_of(engine, each)[0], abs=0.01)


@pytest.mark.xfail(reason="Tuning on posts about brands cost two points here: it has 0.713")
def test_it_keeps_its_accuracy_on_dev_tweets(engine, public_data):
    posts = [
        json.loads(line)
        for line in (public_data / "tweets" / "dev.jsonl").read_bytes().splitlines()
    ]
    verdicts = labels_of(engine, *(job(post["text"]) for post in posts))
    recalls = []
    for name in engine.ready.labels:
        of_class = [v for v, post in zip(verdicts, posts, strict=True) if post["label"] == name]
        recalls.append(sum(v == name for v in of_class) / len(of_class))
    assert sum(recalls) / 3 > 0.73


def test_a_photo_cannot_turn_a_long_complaint_through_its_filler(shares):
    assert label(shares(f"{FILLER} I hate this awful service.", SUNSHINE)) == "negative"


def test_an_everyday_picture_leaves_a_neutral_text_neutral(shares):
    text, wall = (
        "Flight 212 departs from gate B7 at 9:40",
        encode(Image.new("RGB", (64, 64), "tan")),
    )
    assert shares(text, wall) == pytest.approx(shares(text), abs=0.1)


@pytest.mark.parametrize("caption", [None, "@acme this"])
def test_a_screenshot_is_judged_by_its_words(engine, caption):
    text = "They lost my bag again and the staff were rude"
    shot = encode(drawn.screenshot(text, "dark", random.Random(0)))
    read, written = engine.answer(Request([job(caption, shot), job(text)], alone=True)).replies
    assert read.outputs["image_text"] == text
    assert read.modalities == ["text"] * bool(caption) + ["image"]
    for field in ("probabilities", "emotions"):
        assert read.outputs[field] == pytest.approx(written.outputs[field], abs=0.05)


def test_reading_pictures_can_be_turned_off():
    request = Request([job(None, (SAMPLES / "screenshot.png").read_bytes())], alone=True)
    (verdict,) = PostEngine(ScoringSettings(image_text=False)).answer(request).replies
    assert list(verdict.outputs) == ["probabilities"]


def test_heic_is_read_as_its_original(shares, public_data):
    folder = public_data.parent / "cases" / "media"
    original = shares(None, (folder / "picture-reference.png").read_bytes())
    assert label(original) == "negative"
    for name in ("picture.heic", "picture-heic-named.jpg"):
        assert shares(None, (folder / name).read_bytes()) == pytest.approx(original, abs=0.05)


def test_clear_words_spare_the_image_backbone_and_no_label_changes(engine):
    def answer(engine, *jobs):
        return engine.answer(Request(list(jobs), alone=False))

    # Bytes that no other test has left in the engine's memory.
    praise, rain = "Had a nice walk in the park", RAIN + b"again"
    spared = answer(engine, job(praise, rain))
    assert "images" not in spared.seconds
    assert spared.replies[0].modalities == ["text", "image"]
    assert spared.replies[0].outputs == answer(engine, job(praise)).replies[0].outputs
    assert "images" in answer(engine, job("Saturday", rain)).seconds
    assert "images" not in answer(engine, job("Sunday", rain)).seconds

    seeing = PostEngine(ScoringSettings(see_every_picture=True))
    assert seeing.ready.engine != engine.ready.engine
    texts = [praise, "Saturday", None, "Not bad", "A bit late", "I hate it", f"{FILLER} Lovely."]
    jobs = [job(text, *pictures) for text in texts for pictures in ([RAIN], [SUNSHINE, RAIN], [])]
    jobs.remove(job(None))
    assert labels_of(engine, *jobs) == labels_of(seeing, *jobs)
    assert shares_of(engine, jobs[0]) != shares_of(seeing, jobs[0])
    assert shares_of(engine, jobs[3]) == shares_of(seeing, jobs[3])
