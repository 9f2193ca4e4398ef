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


def test_spans_are_those_of_the_text_however_folding_stretches_it():
    text = "Straße ACME, İ #AcmeFail @roadhelp https://a.example/acme"
    spans = TERMS.spans_in(text)["Acme"]
    assert [text[start:end] for start, end in spans] == ["ACME", "#AcmeFail", "@roadhelp"]


def test_a_literal_name_has_no_special_character():
    names = Terms.literal(["Smith, Jones", "A|B", "-minus", " "])
    assert names.found_in("Smith, Jones and -minus, but A and B") == ["Smith, Jones", "-minus"]
