import numpy as np
import pytest

from moodstream.models.store.folder import find_model, read_spec
from moodstream.models.video.spec import VideoSpec
from moodstream.models.video.speech import transcriber
from moodstream.models.video.speech.names import misheard, respelt
from moodstream.models.video.speech.transcriber import Transcriber, loop_end, repeats
from moodstream.models.video.utterances import spoken_form, spread_words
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


def timed(text):
    return spread_words([f" {word}" for word in text.split()], [(0, 5)])


def test_only_names_that_are_like_a_word_become_hints():
    words = timed("my fenic kettle is from Acme")
    assert misheard(words, ["Zorvia", "Acme", "Fennick", "", "🙂", "서울"]) == ["Fennick"]
    assert misheard([], ["Fennick"]) == misheard(words, []) == []


@pytest.mark.parametrize(
    ("first", "hinted", "expected"),
    [
        ("I love all of X.", "I loved Olivex", "I love Olivex."),
        ("the olivecks's app", "the Olivex's app", "the Olivex's app"),
        ("my olivecks broke", "my Olyvex broke", "my Olivex broke"),
        ("it broke. Olyvex is next", "it broke.", "it broke. Olivex is next"),
        ("I like olives", "I like olives", "I like olives"),
        ("thank you all", "Olivex, Olivex.", "thank you all"),
        ("olives came after a very long wait", "it came after a very long Olivex", None),
    ],
    ids=["parted", "owner", "nearly", "dropped", "another word", "only the hint", "elsewhere"],
)
def test_a_name_replaces_only_what_was_like_it_in_both_hearings(first, hinted, expected):
    words = respelt(timed(first), timed(hinted), ["Olivex"])
    assert "".join(word.text for word in words).strip() == (expected or first)


@pytest.mark.slow
def test_a_card_that_cannot_transcribe_is_logged_and_many_long_hints_fit(caplog):
    spec = read_spec(find_model("shipped", "video"), VideoSpec).architecture.encoders.speech
    whisper = Transcriber(spec, card=99)
    assert (whisper.device, "Transcribing on the CPU" in caplog.text) == ("cpu", True)
    samples = np.pad(speech()[::3], (0, 26 * 16_000))
    words = whisper.transcribe(samples, ["t-e-r-r-i-b-e-l" + "🙂" * n for n in range(100, 108)])
    assert "cold soup" in "".join(word.text for word in words)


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
