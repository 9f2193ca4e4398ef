"""The part of a post that is kept to show."""

from moodstream.feeds.terms import Terms
from moodstream.feeds.unicode import printable, readable

EXCERPT_CHARS = 300


def excerpt(*texts: object, terms: Terms, chars: int) -> str:
    """Of a post's writing, speech and pictures. A long one is cut around its first term."""
    parts = (" ".join(readable(text).split()) for text in texts if isinstance(text, str))
    text = " · ".join(filter(None, parts))
    if len(text) <= chars or not chars:
        return printable(text[:chars])
    first = min((spans[0][0] for spans in terms.spans_in(text).values()), default=0)
    start = min(max(first - chars // 3, 0), len(text) - chars)
    part = text[start : start + chars]
    # Half a word could become a phrase.
    if start:
        part = "…" + part[part.find(" ", 0, 30) + 1 :]
    if start + chars < len(text):
        part = part[: max(part.rfind(" ", -30), 0) or None] + "…"
    return printable(part)
