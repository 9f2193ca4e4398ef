from hypothesis import given
from hypothesis import strategies as st

from moodstream.models.video.screen_words import new_passages

SPOKEN = "So I waited an hour for cold soup, and the battery is great."


def test_a_caption_of_the_speech_is_not_new_even_with_a_misheard_word():
    shown = ["I WAITED AN HOUR", "waited an hour for cold soap and the battery", "is great"]
    assert new_passages(shown, SPOKEN) == []


def test_other_words_are_new():
    shown = ["The battery is awful", "Never ordering here again", "二度と行かない"]
    assert new_passages(shown, SPOKEN) == shown


def test_a_caption_that_grows_or_is_misread_counts_once_and_whole():
    whole = "They lost my bag and nobody called"
    assert new_passages(["They lost my", whole, "They lost my bag and nobody calle", whole]) == [
        whole
    ]


@given(st.lists(st.text("ab cé語.", max_size=20)), st.text("ab c", max_size=30))
def test_what_is_kept_keeps_its_order_and_is_kept_again(passages, spoken):
    kept = new_passages(passages, spoken)
    assert kept == [passage for passage in dict.fromkeys(passages) if passage in kept]
    assert new_passages(kept, spoken) == kept
