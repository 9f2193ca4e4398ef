"""Text preparation, shared by training and serving."""

import html
import re
import unicodedata

from moodstream.feeds.unicode import normalised
from moodstream.models.text.emoji_words import spell_emoji

# Escaped twice ("&amp;amp;") is common. The semicolon is required, to spare "this&nothing".
_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,32};)")
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200d-\u200f\u202a-\u202e\u2060-\u2069\ufeff\ufffd"
    "\u0305\u0332-\u0338]"  # strike-through and underline marks
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_LINK = re.compile(
    r"""
      (?:https?://|(?<![a-z0-9])www\.)[!-~]*
    | \bhttps?\b:?/?                              # what is left of a cut or masked link
    | (?<![\w.+@-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+   # an email address
    | (?<![\w.@-])(?:[a-z0-9-]{1,63}\.){1,5}      # a link without its scheme
      (?: (?:[a-z]{2}|com|org|net|edu|gov|app|dev|xyz|info|news|blog|link|shop|site|social)/[!-~]*
        | (?:com|org|net|edu|gov|io|co\.uk)\b )
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# X (@name), Mastodon (@name@host.tld) and Bluesky (@name.host.tld), with a repost's "RT ... :".
_HANDLE = re.compile(
    r"(?:\bRT\s)?(?<![A-Za-z0-9])@[\wÀ-ɏ]+(?:[@-]\w+|\.[a-z0-9][a-z0-9-]+)*:?", re.ASCII
)
_HASHTAG = re.compile(r"#(\w+)")
_WORD = re.compile(r"[^\W\d_]{3,}")
_STRETCHED = re.compile(r"(\D)\1{3,}")


def _letters_that_nfkc_leaves() -> dict[int, str]:
    styles = (
        "LATIN LETTER SMALL CAPITAL ",
        "NEGATIVE CIRCLED LATIN CAPITAL LETTER ",
        "NEGATIVE SQUARED LATIN CAPITAL LETTER ",
    )
    names = {style + letter: letter for style in styles for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"}
    del names["LATIN LETTER SMALL CAPITAL X"]  # Unicode has none
    return {ord(unicodedata.lookup(name)): letter.lower() for name, letter in names.items()}


_STYLED_LETTERS = _letters_that_nfkc_leaves()


def prepare_text(text: str) -> str:
    """Reduce a post to the words that carry its sentiment. The result may be empty."""
    text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), text)
    if not text.isascii():
        text = _SURROGATE.sub("", text).translate(_STYLED_LETTERS)
        text = spell_emoji(normalised(text))
    text = _INVISIBLE.sub("", text)
    text = _HANDLE.sub(" ", _LINK.sub(" ", text))
    text = _HASHTAG.sub(lambda tag: f" {_split_hashtag(tag[1])}", text)
    # Vocabularies hold few words in capitals, and spell the rest out in fragments.
    text = _WORD.sub(lambda word: word[0].lower() if word[0].isupper() else word[0], text)
    return " ".join(_STRETCHED.sub(r"\1\1\1", text).split())


def _split_hashtag(tag: str) -> str:
    pieces = []
    for before, letter, after in zip(f" {tag}", tag, f"{tag[1:]} ", strict=False):
        starts_word = letter.isupper() and (before.islower() or after.islower())
        if starts_word or letter.isdigit() != before.isdigit():
            pieces.append(" ")
        pieces.append(letter)
    return "".join(pieces).replace("_", " ").lower()
