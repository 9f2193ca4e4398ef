"""What a page or a chat shows in place of its markup, and rows of stars as a rating."""

import re

import emoji

from moodstream.models.text.edited import Edited

# Only the tags that comments and reviews really hold: "<love>" and "a<b" are text.
_TAG = re.compile(r"</?(?:a|b|i|u|p|br|em|strong|span|div|ul|ol|li)(?: [^<>]{0,500})?/?>", re.I)
_BBCODE = re.compile(r"\[/?(?:[biu*]|h[1-3]|list|olist|quote|spoiler|url(?:=[^\]]{0,500})?)\]")
_SHORTCODE = re.compile(r":[a-z+-][a-z0-9_+-]{0,40}:")
_STARS = re.compile("(?:[★⭐☆]\ufe0f? ?){2,10}")


def read_markup(text: Edited) -> None:
    text.replace(_TAG, " ")
    text.replace(_BBCODE, " ")
    text.replace(_SHORTCODE, lambda code: emoji.emojize(code[0], language="alias"))
    text.replace(_STARS, _as_rating)


def _as_rating(row: re.Match[str]) -> str:
    filled = len(re.findall("[★⭐]", row[0]))
    return f" ({filled} stars) " if filled else row[0]
