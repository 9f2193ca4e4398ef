import numpy as np
import pytest

from moodstream.models.store.folder import find_model, read_spec
from moodstream.models.video.spec import VideoSpec
from moodstream.models.video.speech import transcriber
from moodstream.models.video.speech.transcriber import Transcriber, loop_end, repeats
from moodstream.models.video.utterances import spoken_form
from tests.recordings import speech


def test_a_loop_is_cut_after_its_first_turn():
    assert loop_end("xyabcabcabca") == 5
    assert loop_end("abcd") == 4


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("kids are talking by the door kids are talking", True),
        ("thanks thanks", True),
        ("it is what it is", False),
        ("yes", False),
    ],
)
def test_a_second_start_is_noticed(text, expected):
    assert repeats(text.split()) == expected


@pytest.mark.slow
def test_words_come_once_and_in_time_even_where_a_short_window_would_loop(monkeypatch):
    spec = read_spec(find_model("shipped", "video"), VideoSpec).architecture.encoders.speech
    whisper, samples = Transcriber(spec), np.pad(speech()[::3], (32_000, 0))
    for seconds in (transcriber.SILENCE_SECONDS, 0):
        monkeypatch.setattr(transcriber, "SILENCE_SECONDS", seconds)
        words = whisper.transcribe(samples)
        said = " ".join(spoken_form("".join(word.text for word in words)))
        assert said == "i waited an hour for cold soup and it tasted terrible"
        assert 2 < words[2].start < words[-1].start < words[-1].end <= len(samples) / 16_000
