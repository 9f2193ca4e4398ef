"""Text preparation, shared by training and serving."""

import re
from collections.abc import Sequence

from moodstream.feeds.unicode import Span, readable
from moodstream.models.spec import Preparation
from moodstream.models.text.edited import Edited
from moodstream.models.text.emoji_words import spell_emoji
from moodstream.models.text.hashtags import split_hashtag
from moodstream.models.text.markup import read_markup
from moodstream.models.text.stretched import Rarity, unstretch

_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]{0,32}m|"  # a terminal's colours
    "[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200d-\u200f\u202a-\u202e\u2060-\u2069\ufeff\ufffd"
    "\u0305\u0332-\u0338]"  # strike-through and underline marks
)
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
# A site's name, such as Booking.com, and not a link to a page.
_SITE = re.compile(r"[\w-]+(?:\.[\w-]+)+[.,!?]*")
# It stands for a handle or a site: the model sees where the name is, and not what it spells.
NAME = "@"
_MANY_NAMES = re.compile(r"@(?:\s+@){2,}")
_ONLY_NAMES = re.compile(r"\A[@\s]+\Z")
_SPACES = re.compile(r"\s{2,}|[^\S ]")
_EDGE = re.compile(r"\A | \Z")
_HASHTAG = re.compile(r"#(\w+)")
_WORD = re.compile(r"[^\W\d_]{3,}")
_STRETCHED = re.compile(r"(\D)\1{3,}")


def prepare_text(text: str, version: Preparation = 1) -> str:
    """Reduce a post to the words that carry its sentiment. The result may be empty."""
    return prepare(text, (), version).text


def prepare(text: str, spans: Sequence[Span], version: Preparation, rarity: Rarity = len) -> Edited:
    """Likewise, and say what became of these spans of `readable(text)`."""
    edited, name = Edited(readable(text), spans), f" {NAME} " if version > 1 else " "
    if version > 2:
        read_markup(edited)
    if not edited.text.isascii():
        spell_emoji(edited, in_context=version > 1)
    edited.replace(_INVISIBLE, "")
    edited.replace(_LINK, lambda link: name if _SITE.fullmatch(link[0]) else " ")
    edited.replace(_HANDLE, name)
    if version > 1:
        edited.replace(_MANY_NAMES, NAME)
        edited.replace(_ONLY_NAMES, "")
    edited.replace(_HASHTAG, lambda tag: f" {split_hashtag(tag[1])}")
    # Vocabularies hold few words in capitals, and spell the rest out in fragments.
    edited.replace(_WORD, lambda word: word[0].lower() if word[0].isupper() else word[0])
    if version > 2:
        unstretch(edited, rarity)
    edited.replace(_STRETCHED, r"\1\1\1")
    edited.replace(_SPACES, " ")
    edited.replace(_EDGE, "")
    return edited
