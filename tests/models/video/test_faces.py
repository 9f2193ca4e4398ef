import io

import numpy as np
import pytest
from matplotlib import cbook
from PIL import Image

from moodstream.models.store.folder import find_model, read_spec
from moodstream.models.video.faces import subject
from moodstream.models.video.spec import VideoSpec
from tests.pictures import RAIN

SPEC = read_spec(find_model("shipped", "video"), VideoSpec).architecture.encoders
PORTRAIT = Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))


def is_grey(image):
    return not np.ptp(np.asarray(image), axis=2).any()


def in_a_frame(height, corner):
    frame = Image.new("RGB", (1280, 720), "teal")
    frame.paste(PORTRAIT.resize((height * 512 // 600, height)), corner)
    return frame


@pytest.mark.parametrize(("height", "corner"), [(720, (0, 0)), (450, (800, 200))])
def test_a_face_looks_the_same_wherever_it_is(height, corner):
    found, close = subject(in_a_frame(height, corner), SPEC), subject(PORTRAIT, SPEC)
    assert is_grey(found)
    assert np.corrcoef(np.ravel(found), np.ravel(close))[0, 1] > 0.8


@pytest.mark.parametrize(
    "frame",
    [Image.open(io.BytesIO(RAIN)), in_a_frame(120, (0, 0)), Image.new("RGB", (1, 900), "red")],
    ids=["no face", "a bystander", "a sliver"],
)
def test_any_other_frame_is_seen_whole(frame):
    assert subject(frame, SPEC) == frame.resize((224, 224))


def test_a_model_that_learnt_no_faces_sees_none():
    assert not is_grey(subject(PORTRAIT, SPEC.model_copy(update={"faces": False})))
