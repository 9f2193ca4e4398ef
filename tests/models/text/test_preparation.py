import emoji
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodstream.models.text.preparation import prepare_text


@pytest.mark.parametrize(
    ("text", "prepared"),
    [
        ("#WorstServiceEver", "worst service ever"),
        ("#iPhone15Sucks #not_happy #NYCTraffic", "i phone 15 sucks not happy nyc traffic"),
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


def test_every_emoji_becomes_words():
    symbols = (symbol for symbol in emoji.EMOJI_DATA if not symbol[0].isascii())
    assert [s for s in symbols if emoji.emoji_count(prepare_text(s))] == []


@given(st.text(st.characters(exclude_categories=())) | st.text("#@&;:/._-aB1 h😡\u200d"))
def test_any_text_gives_trimmed_utf8(text):
    prepared = prepare_text(text)
    assert prepared.encode().decode() == prepared.strip()
