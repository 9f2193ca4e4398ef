import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodstream.feeds.terms import Terms

TERMS = Terms("Acme|@roadhelp, #launch, big cat, AT&T, C++, 東京,")


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("ACME's #Launch", ["Acme", "#launch"]),
        ("the launch of acmeology", []),
        ("#launchpad", []),
        ("#AcmeFail", ["Acme"]),
        ("thanks @RoadHelp!", ["Acme"]),
        ("@acme_support", ["Acme"]),
        ("𝐀𝐜𝐦𝐞", ["Acme"]),
        ("a big\ncat, a #bigcat", ["big cat"]),
        ("#big #cat", []),
        ("AT&amp;T uses C++20", ["AT&T", "C++"]),
        ("今日は東京でAcmeを見た", ["Acme", "東京"]),
        ("https://a.example/acme", []),
    ],
    ids=ascii,
)
def test_matching(text, found):
    assert TERMS.found_in(text) == found


@given(st.text(st.characters(exclude_categories=())), st.text())
def test_any_listing_and_text_give_some_of_the_names(text, listing):
    terms = Terms(listing)
    assert set(terms.found_in(text, None, "&#" + "9" * 5000)) <= set(terms.names)
