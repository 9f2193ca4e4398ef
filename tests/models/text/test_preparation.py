import emoji
import pytest

from moodstream.models.text.emoji_words import _RUN, MOST_EMOJI
from moodstream.models.text.preparation import prepare, prepare_text


@pytest.mark.parametrize(
    ("text", "prepared"),
    [
        ("#WorstServiceEver", "worst service ever"),
        ("#iPhone15Sucks #not_happy #NYCTraffic", "i phone 15 sucks not happy nyc traffic"),
        (
            "#worstserviceever #notimpressed #therapist #buenosdias",
            "worst service ever not impressed therapist buenos dias",
        ),
        ("dÃ©Ã§u ð\x9f\x98¡", "déçu (angry)"),
        ("NÃO, café Ångström", "não, café Ångström"),
        ("#Bad#Worse", "bad worse"),
        ("RT @happy_customer: late again", "late again"),
        ("@joy@happy.social @love.bsky.social late", "late"),
        ("@glücklich_müller late", "late"),
        ("late https://best.example/great-deal?x=1 again", "late again"),
        ("late www.awful.example again", "late again"),
        ("late awful.co/so-bad lovely.com sad@example.org", "late"),
        ("見てhttps://example.com/a最高", "見て 最高"),
        ("late.Really late, 4.5/5", "late.Really late, 4.5/5"),
        ("slow.awful/broken", "slow.awful/broken"),
        ("thanks @shop.Awful service", "thanks .Awful service"),
        (
            "𝐭𝐞𝐫𝐫𝐢𝐛𝐥𝐞 ｔｅｒｒｉｂｌｅ ᴛᴇʀʀɪʙʟᴇ ⓣⓔⓡⓡⓘⓑⓛⓔ 🆃🅴🆁🆁🅸🅱🅻🅴 t̲e̲r̲r̲i̲b̲l̲e̲",
            " ".join(["terrible"] * 6),
        ),
        ("ter\u200brible TERRIBLE", "terrible terrible"),
        ("fish &amp; chips &amp;amp; it&#39;s this&nothing", "fish & chips & it's this&nothing"),
        ("cut \ud83d", "cut"),
        ("👍🏿 👍", "(great)"),
        ("🤦🏽‍♀️", "(annoyed)"),
        ("❤️❤️❤️", "(love it)"),
        ("👩🏾‍🚀🇫🇷", "(woman astronaut) (france)"),
        ("sooooooo 1000000", "sooo 1000000"),
    ],
    ids=ascii,
)
def test_preparation(text, prepared):
    assert prepare_text(text) == prepared


@pytest.mark.parametrize(
    ("text", "prepared"),
    [
        ("RT @happy_customer: Booking.com is late a.com/x", "@ @ is late"),
        ("@a @b @c @d late", "@ late"),
        ("@a https://a.example", ""),
        ("hills 🔥🔥 😡", "hills (fire) (angry)"),
    ],
    ids=ascii,
)
def test_the_second_preparation_marks_names_and_leaves_some_emoji_open(text, prepared):
    assert prepare_text(text, 2) == prepared


def test_every_emoji_is_spelled_out():
    assert emoji.emoji_list(prepare_text(" ".join(list(emoji.EMOJI_DATA)[::-7]))) == []
    assert [symbols for symbols in emoji.EMOJI_DATA if not _RUN.fullmatch(symbols)] == []


def test_a_flood_of_emoji_is_cut_and_the_words_among_them_stay():
    prepared = prepare_text("🚗🍕" * 20_000 + " awful service " + "🚗🍕" * 20_000)
    assert prepared.count("(") == MOST_EMOJI
    assert prepared.endswith("awful service")


def test_a_terminals_colours_are_not_words():
    assert prepare_text("\x1b[1;32mgreat\x1b[0m food") == "great food"


@pytest.mark.parametrize(
    ("text", "prepared"),
    [
        ('<a href="https://example.com">0:37</a><br>[b]never[/b] again', "0:37 never again"),
        ("I <3 it, a<b, <love>", "I <3 it, a<b, <love>"),
        ("the update :rage: at 10:30:15 :nonsense:", "the update (angry) at 10:30:15 :nonsense:"),
        ("★★☆☆☆ meh", "(2 stars) meh"),
        ("⭐️⭐️⭐️⭐️⭐️", "(5 stars)"),
    ],
)
def test_markup_and_stars(text, prepared):
    assert prepare_text(text, 3) == prepared


def test_a_stretched_word_takes_the_spelling_that_the_vocabulary_knows():
    known = {"so", "good", "god", "bad", "ужас"}
    found = prepare("sooo gooooood baaaddd ужааааас kkkkkk 10000", (), 3, lambda w: w not in known)
    assert found.text == "so good bad ужас kkk 10000"
