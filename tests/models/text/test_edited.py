import re

from hypothesis import given
from hypothesis import strategies as st

from moodstream.feeds.terms import Terms
from moodstream.feeds.unicode import readable
from moodstream.models.text.edited import Edited
from moodstream.models.text.preparation import prepare, prepare_text

NOISE = [
    "😡",
    "😡😡",
    "@bob",
    "#SoBad",
    "#worstever",
    "&amp;",
    "https://a.example/x",
    "ß",
    "ﬁ",
    "\u200b",
    "LOUD",
    "nooooo",
    "\n\n",
    "Ã©",
    "a.com",
    "𝐛",
]
AROUND = st.lists(st.sampled_from(NOISE), max_size=6).map(" ".join)


def test_a_span_moves_with_its_words_or_grows_over_their_replacement():
    text = Edited("aa bb cc dd", [(0, 2), (4, 5), (3, 8), (9, 11)])
    text.replace(re.compile("bb|cc "), lambda found: "xxxx" if found[0] == "bb" else "")
    assert [text.text[start:end] for start, end in text.spans] == ["aa", "xxxx", "xxxx ", "dd"]


@given(AROUND, AROUND)
def test_a_name_is_found_again_and_never_changes_the_prepared_text(before, after):
    text = f"{before} Zorblat {after}"
    prepared = prepare(text, Terms("zorblat").spans_in(readable(text))["zorblat"], 2)
    assert [prepared.text[start:end] for start, end in prepared.spans] == ["Zorblat"]
    assert prepared.text == prepare_text(text, 2)
