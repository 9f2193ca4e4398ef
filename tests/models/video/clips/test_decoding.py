import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from moodstream.feeds.limits import Limits
from moodstream.feeds.media import MediaError
from moodstream.models.video.clips.decoding import decode_clip
from moodstream.models.video.clips.plan import AUDIO_FILE, frame_file
from tests.pictures import SUNSHINE
from tests.recordings import CODECS, RATE, REVIEW, record, silence, speech, still, subtitled


def decode(path, start=0, end=None, captioned=False, **limits):
    """The clip, its samples, and its frames as arrays."""
    folder = path.parent / "decoded"
    folder.mkdir(exist_ok=True)
    clip = decode_clip(path, start, end, folder, Limits(**limits), lambda _: captioned)
    samples = np.fromfile(folder / AUDIO_FILE, np.int16) if clip.has_audio else None
    return clip, samples, [np.array(Image.open(frame_file(folder, t)), float) for t in clip.frames]


def beep_at(second, seconds):
    sound = silence(seconds)
    sound[second * RATE : (second + 1) * RATE] = 0.5 * np.sin(np.arange(RATE) / 10)
    return sound


def clock(times):
    """Frames whose brightness tells the time."""
    return [(time, Image.new("RGB", (48, 32), (int(4 * time),) * 3)) for time in times]


def onset(samples):
    return np.argmax(np.abs(samples) > 5000) / 16_000


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize(("start", "end"), [(0, None), (18, 26)])
def test_sound_and_picture_keep_their_times_in_every_container(tmp_path, suffix, start, end):
    frames = clock(np.arange(0, 28, 0.04)) if CODECS[suffix][0] else ()
    clip, samples, seen = decode(
        record(tmp_path / f"a.{suffix}", beep_at(20, 28), frames), start, end
    )
    assert clip.end == pytest.approx(end or 28, abs=0.3)
    assert len(samples) == round((clip.end - start) * 16_000)
    assert start + onset(samples) == pytest.approx(20, abs=0.3)
    assert len(seen) == (round((clip.end - start) / 4) if frames else 0)
    assert [frame.mean() / 4 for frame in seen] == pytest.approx(clip.frames, abs=1.2)


def test_a_long_silent_clip_is_seen_along_its_length(tmp_path):
    clip, samples, seen = decode(record(tmp_path / "a.mp4", frames=clock(np.arange(0, 60, 0.2))))
    assert samples is None
    assert len(seen) == 15
    assert [frame.mean() / 4 for frame in seen] == pytest.approx(clip.frames, abs=2.5)


def test_at_a_variable_frame_rate_a_frame_stays_until_the_next(tmp_path):
    _, _, seen = decode(
        record(tmp_path / "a.webm", silence(16), clock([0, 0.04, 0.08, 5, 13, 15.96]))
    )
    assert [frame.mean() / 4 for frame in seen] == pytest.approx([0, 5, 5, 13], abs=0.6)


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_rotation_metadata_is_applied(tmp_path, degrees):
    upright = Image.open(io.BytesIO(SUNSHINE)).resize((96, 64))
    stored = still(upright.rotate(-degrees, expand=True), 1)
    _, _, (seen,) = decode(record(tmp_path / "a.mp4", frames=stored, rotation=degrees))
    assert np.abs(seen - np.array(upright)).mean() < 12  # turned wrongly, over 20


def test_the_length_limit_applies_to_the_part_asked_for(tmp_path):
    path = record(tmp_path / "a.wav", silence(12))
    assert decode(path, 4, 8, max_video_seconds=5)[0].end == 8
    with pytest.raises(MediaError, match="limit of 5 s"):
        decode(path, max_video_seconds=5)
    with pytest.raises(MediaError, match="nothing after `start`"):
        decode(path, 13)


def test_oversized_frames_are_refused(tmp_path):
    with pytest.raises(MediaError, match="48 x 32 are over the limit"):
        decode(record(tmp_path / "a.mp4", frames=clock([0, 1])), max_video_pixels=1000)


@pytest.mark.parametrize(
    ("suffix", "options"), [("mp4", {}), ("mp4", {"movflags": "faststart"}), ("webm", {})]
)
def test_a_truncated_file_is_refused(tmp_path, suffix, options):
    path = record(
        tmp_path / f"a.{suffix}", beep_at(1, 8) + 0.1, clock(np.arange(0, 8, 0.2)), **options
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(MediaError, match="cut short"):
        decode(path)


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{folder}/other.ts\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{url}/picture/a.ts\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "local", "remote"],
)
def test_a_playlist_opens_nothing_else(tmp_path, media_server, playlist):
    record(tmp_path / "other.ts", silence(2))
    (tmp_path / "list.m3u8").write_text(playlist.format(folder=tmp_path, url=media_server.url))
    with pytest.raises(MediaError, match="not a video"):
        decode(tmp_path / "list.m3u8")
    assert media_server.requests == []


@settings(max_examples=60)
@given(st.integers(0, 4000), st.binary(min_size=1, max_size=6), st.none() | st.integers(0, 20_000))
def test_any_damage_gives_a_clip_or_a_media_error(tmp_path, at, junk, length):
    data = REVIEW.read_bytes()
    (tmp_path / "a").write_bytes((data[:at] + junk + data[at + len(junk) :])[:length])
    try:
        clip, _, _ = decode(tmp_path / "a")
    except MediaError as error:
        assert str(error)
    else:
        assert clip.has_audio or clip.frames


@pytest.mark.parametrize("suffix", ["wav", "mp4"])
@pytest.mark.parametrize("right", [1, -1, -0.7, 0], ids=["equal", "inverted", "fainter", "dead"])
def test_stereo_channels_never_cancel(tmp_path, suffix, right):
    left = speech()
    _, mono, _ = decode(record(tmp_path / f"mono.{suffix}", left))
    _, mixed, _ = decode(record(tmp_path / f"stereo.{suffix}", np.stack([left, right * left])))
    assert np.corrcoef(mono, mixed)[0, 1] > 0.98
    assert mixed.std() / mono.std() == pytest.approx((1 + abs(right)) / 2, abs=0.05)


def test_a_captioned_clip_has_more_frames_to_read_than_to_see(tmp_path):
    path = record(tmp_path / "a.mp4", frames=clock(np.arange(0, 40, 0.2)))
    plain, (captioned, _, _) = decode(path)[0], decode(path, captioned=True)
    assert captioned.frames == pytest.approx(plain.pages)
    tones = [np.mean(Image.open(frame_file(tmp_path / "decoded", t))) for t in captioned.pages]
    assert np.array(tones) / 4 == pytest.approx(np.arange(0.5, 30) * 40 / 30, abs=2)


def test_a_frame_that_stays_is_one_file_and_a_new_word_makes_another(tmp_path):
    first, second = (subtitled(text) for text in ("It came on time", "It came on lime"))
    frames = still(first, 8) + [(8 + time, image) for time, image in still(second, 8)]
    clip, _, _ = decode(record(tmp_path / "a.mp4", frames=frames))
    files = [frame_file(tmp_path / "decoded", time).read_bytes() for time in clip.frames]
    assert files[0] == files[1] != files[2] == files[3]
