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
    terms = Terms(listing.replace("-", ""))
    assert set(terms.found_in(text, None, "&#" + "9" * 5000)) <= set(terms.names)


def test_spans_are_those_of_the_text_however_folding_stretches_it():
    text = "Straße ACME, İ #AcmeFail @roadhelp https://a.example/acme"
    spans = TERMS.spans_in(text)["Acme"]
    assert [text[start:end] for start, end in spans] == ["ACME", "#AcmeFail", "@roadhelp"]


def test_a_literal_name_has_no_special_character():
    names = Terms.literal(["Smith, Jones", "A|B", "-minus", " "])
    assert names.found_in("Smith, Jones and -minus, but A and B") == ["Smith, Jones", "-minus"]


@pytest.mark.parametrize(
    ("term", "named", "unnamed"),
    [
        ("nestle", ["Nestlé raised prices", "#NestléFail", "NESTLE\u0301"], ["nestled"]),
        ("Müller", ["MULLER", "Mueller's"], ["Müllerstraße"]),
        ("Ørsted", ["orsted"], []),
        ("İzmir", ["izmir", "İZMİR'de", "IZMIR"], []),
        ("ışık", ["IŞIK", "Işık"], ["ışıklar"]),
        ("Ёлка", ["елка"], []),
        ("мой", ["МОЙ"], ["мои"]),
        ("バス", ["バスで"], ["パスで", "ハスで"]),
        ("कम", ["कम है"], ["कमी", "कमाल"]),
        ("أمازون", ["امازون", "وأمازون", "فبأمازون", "أَمازون", "أمـازون"], ["سأمازون", "أمازوني"]),
        ("المراعي", ["للمراعي", "وللمراعي", "بالمراعى"], []),
        ("نون", ["من نون"], ["فنون", "قانون"]),
        ("McDonald's", ["McDonald’s", "mcdonalds", "#McDonalds", "#mcdonaldsfail"], ["McDonald"]),
        ("wendys", ["Wendy's"], ["Wendy"]),
        ("loreal", ["L’Oréal"], []),
        ("shell", ["Shell's", "#boycottshell"], ["she'll", "#shellfish", "#nutshell"]),
        ("united", ["#unitedairlines", "@UNITEDAIRLINES", "#flyunited2026"], ["#reunited"]),
        ("apple", ["#applesupport", "❤️apple"], ["#pineapple", "#applet", "applesupport"]),
        ("zorblat", ["#zorblatsucks", "#ilovezorblat", "Hi\\nZorblat"], ["#zorblatology"]),
        ("ford", ["#fordtrucks"], ["#affordable", "#stanford", "#oxforduniversity"]),
        ("meta", ["#metadown"], ["#metal", "#metallica", "#heavymetal"]),
        ("ups", ["#UpsFail"], ["#pushups", "#upsetting", "#startups", "up's"]),
        ("BMW", ["#bmwlife"], []),
        ("ge", ["GE"], ["#getwell", "#change"]),
    ],
    ids=lambda value: ascii(value) if isinstance(value, str) else "",
)
def test_a_term_is_found_as_people_write_it_and_not_in_other_words(term, named, unnamed):
    assert [text for text in named + unnamed if Terms(term).found_in(text)] == named


def test_an_occurrence_inside_an_exclusion_does_not_count_and_another_does():
    terms = Terms("united|@united|-manchester united|-united states, states")
    for text in ("Manchester  United won", "#ManchesterUnited", "#manchesterunitedfans"):
        assert terms.found_in(text) == []
    text = "United States " * 40 + "by United"
    assert terms.spans_in(text)["united"] == [(len(text) - 6, len(text))]
    assert terms.found_in("the United States") == ["states"]


@pytest.mark.parametrize("listing", ["united,-manchester", "united|-manchester", "united|-"])
def test_an_exclusion_that_can_exclude_nothing_is_refused(listing):
    with pytest.raises(ValueError, match="-manchester united"):
        Terms(listing)


@given(st.lists(st.text("abé '-#", min_size=1, max_size=5)), st.text("abéAe '-#_", max_size=30))
def test_many_terms_are_found_as_each_is_alone(names, text):
    many = Terms.literal([*names, *(f"other{n}" for n in range(200))])
    alone = {n: s for name in names for n, s in Terms.literal([name]).spans_in(text).items()}
    assert many.spans_in(text) == alone


def test_spans_keep_their_place_where_folding_drops_and_adds_letters():
    text = "أَمازون ß Œuf Nestlé"
    spans = Terms("امازون,nestle").spans_in(text).values()
    assert [text[start:end] for ((start, end),) in spans] == ["أَمازون", "Nestlé"]
