import json

import numpy as np
import pytest
from PIL import Image

from moodstream.cli.packing import pack_post
from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.media import read_inline
from moodstream.feeds.posts import Rejected
from moodstream.models.images.decoding import decode_image
from tests.pictures import SAMPLES, SUNSHINE, encode, inline


def pack(post, folder=SAMPLES, **limits):
    return pack_post(json.dumps(post).encode(), folder, FeedOptions(**limits))


def test_a_local_image_is_inlined_untouched_and_other_fields_stay():
    post = {"id": 7, "images": [{"path": "sunshine.png"}, {"url": "u"}], "likes": 3}
    packed = pack(post)
    assert packed.id == "7"
    assert json.loads(packed.value) == post | {"images": [inline(SUNSHINE), {"url": "u"}]}


def test_each_post_without_an_id_gets_its_own():
    first, second = pack({"text": "a"}), pack({"text": "a"})
    assert json.loads(first.value)["id"] == first.id != second.id


def test_a_missing_image_is_named_and_the_post_still_goes():
    packed = pack({"text": "a", "images": [{"path": "gone.png"}]})
    assert "gone.png" in packed.warnings[0]
    assert json.loads(packed.value)["text"] == "a"


def test_only_as_much_is_reduced_as_the_record_needs(tmp_path):
    noise = np.random.default_rng(0).integers(100, 140, (1200, 900, 3), dtype=np.uint8)
    (tmp_path / "large.png").write_bytes(large := encode(Image.fromarray(noise)))
    packed = pack(
        {"images": [inline(SUNSHINE), {"path": "large.png"}]}, tmp_path, max_record_bytes=500_000
    )
    small, reduced = (
        read_inline(image["data"], 10**6) for image in json.loads(packed.value)["images"]
    )
    assert len(packed.value) <= 500_000
    assert small == SUNSHINE
    assert np.abs(np.array(decode_image(reduced, 32), float) - decode_image(large, 32)).max() < 5


def test_a_record_that_cannot_fit_is_refused():
    with pytest.raises(Rejected, match="limit of 1,000"):
        pack({"text": "a" * 2000}, max_record_bytes=1000)


def test_a_video_goes_inline_or_by_the_media_folder_or_is_refused():
    line = b'{"video": {"path": "review.mp4", "end": 2}}'
    small = FeedOptions(max_record_bytes=10_000)
    inlined = json.loads(pack_post(line, SAMPLES, FeedOptions()).value)["video"]
    assert inlined == inline((SAMPLES / "review.mp4").read_bytes()) | {"end": 2}
    by_path = json.loads(pack_post(line, SAMPLES, small, SAMPLES.parent).value)["video"]
    assert by_path == {"path": "samples/review.mp4", "end": 2}
    with pytest.raises(Rejected, match="--media-folder"):
        pack_post(line, SAMPLES, small)


@pytest.mark.parametrize("field", ["images", "video"])
@pytest.mark.parametrize("way", ["up", "absolute", "link"])
def test_media_outside_the_folder_of_the_posts_go_only_if_theirs_is_named(tmp_path, field, way):
    (folder := tmp_path / "posts").mkdir()
    content = SUNSHINE if field == "images" else (SAMPLES / "review.mp4").read_bytes()
    (private := tmp_path / "private").write_bytes(content)
    (folder / "link").symlink_to(private)
    medium = {"path": {"up": "../private", "absolute": str(private), "link": "link"}[way]}
    line = json.dumps({"text": "a", field: [medium] if field == "images" else medium}).encode()
    kept = pack_post(line, folder, FeedOptions())
    assert b'"data"' not in kept.value
    assert "--media-from" in kept.warnings[0]
    sent = pack_post(line, folder, FeedOptions(), media_from=[tmp_path])
    assert (inline(content)["data"].encode() in sent.value, sent.warnings) == (True, [])


@pytest.mark.parametrize("name", ["notes.txt", "notes.png", "notes.mp4", "notes.mp3", "notes.aac"])
def test_a_file_that_is_no_medium_is_never_sent(tmp_path, name):
    (tmp_path / name).write_text("The password is hunter2\n" * 200)
    packed = pack({"text": "a", "images": [{"path": name}], "video": {"path": name}}, tmp_path)
    assert b'"data"' not in packed.value
    assert len(packed.warnings) == 2
