import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers

from moodstream.models.text.windows import MOST_WINDOWS, split_windows, window_weights

LABELS = ["negative", "neutral", "positive"]
TOKENIZER = Tokenizer(models.WordLevel({"a": 0, "b": 1, ".": 2, "?": 3}, unk_token="?"))
TOKENIZER.pre_tokenizer = pre_tokenizers.BertPreTokenizer()


def combine_windows(windows, labels):
    return window_weights(windows, labels) @ windows


@given(st.text("ab. 好", max_size=300), st.integers(6, 20))
def test_every_token_is_in_exactly_one_window(text, room):
    encoding = TOKENIZER.encode(text)
    windows = split_windows(text, encoding, room)
    assert [at for window in windows for at in window] == list(range(len(encoding)))
    assert max(map(len, windows)) <= room


def test_a_window_ends_with_a_sentence():
    text = "a a a a. b b b b b."
    assert split_windows(text, TOKENIZER.encode(text), 8) == [range(5), range(5, 11)]


def test_a_text_that_expands_past_any_language_is_sampled_to_its_end():
    text = "a " * 12 * MOST_WINDOWS + "b " * 60
    windows = split_windows(text, TOKENIZER.encode(text), 6)
    assert (len(windows), windows[0].start) == (MOST_WINDOWS, 0)
    assert windows[-1].start > 12 * MOST_WINDOWS


def test_filler_does_not_drown_an_opinion():
    windows = np.array([[0.1, 0.6, 0.3]] * 500 + [[0.8, 0.15, 0.05]])
    assert combine_windows(windows, LABELS) == pytest.approx(windows[-1], abs=0.01)


def test_opposed_opinions_offset_each_other():
    combined = combine_windows(np.array([[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]]), LABELS)
    assert combined == pytest.approx([0.45, 0.1, 0.45])


@pytest.mark.parametrize("labels", [LABELS, ["a", "b", "c"]])
def test_without_an_opinion_windows_are_averaged(labels):
    combined = combine_windows(np.array([[0.1, 0.8, 0.1], [0.3, 0.6, 0.1]]), labels)
    assert combined == pytest.approx([0.2, 0.7, 0.1])
