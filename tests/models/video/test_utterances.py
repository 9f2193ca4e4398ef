import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from moodstream.models.video.spec import Ordinal
from moodstream.models.video.utterances import (
    MAX_WORDS,
    Track,
    Word,
    align,
    spoken_form,
    spread_words,
    to_utterances,
)


def test_capitals_and_punctuation_leave_no_trace():
    assert spoken_form("I didn’t like it... Well-made, though!") == spoken_form(
        "I DIDNT LIKE IT WELL MADE THOUGH"
    )


@given(st.lists(st.text("abc", min_size=1, max_size=9), max_size=130))
def test_spread_words_stay_in_order_inside_the_speech_and_all_are_read(texts):
    spans = [(1, 2), (5, 5.5), (9, 12)]
    words = spread_words(texts, spans)
    times = [time for word in words for time in word[1:]]
    assert times == sorted(times)
    assert all(any(a <= word.start <= word.end <= b for a, b in spans) for word in words)
    lengths = [len(utterance.words) for utterance in to_utterances(words, None, None)]
    assert sum(lengths) == len(texts)
    assert all(length <= MAX_WORDS for length in lengths)


def test_a_word_gets_the_mean_of_its_steps_or_else_the_nearest():
    track = Track(np.array([0.5, 1.5, 2.5, 9]), torch.tensor([[1.0], [3], [10], [20]]))
    words = [Word("a", 0, 2), Word("b", 2.6, 2.7), Word("c", 7, 7)]
    assert align(track, words).flatten().tolist() == [2, 10, 20]


def test_ordinal_probabilities_follow_the_value():
    shares = Ordinal().probabilities(np.array([-3, -0.2, 0, 0.2, 3]))
    assert shares.sum(1) == pytest.approx(1)
    assert shares.argmax(1).tolist() == [0, 1, 1, 1, 2]
    assert (np.diff(shares[:, 2] - shares[:, 0]) > 0).all()
