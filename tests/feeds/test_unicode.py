import sys
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from moodstream.feeds.unicode import normalised


@given(st.text(max_size=30))
def test_it_is_nfkc(text):
    assert normalised(text) == unicodedata.normalize("NFKC", text)


def test_no_character_that_is_sorted_can_pile_up():
    for character in map(chr, range(sys.maxunicode + 1)):
        if unicodedata.combining(unicodedata.normalize("NFKD", character)[0]):
            assert len(normalised(f"a{character * 200}")) <= 61, ascii(character)
