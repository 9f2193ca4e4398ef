"""From the lines of text in a picture to its message: no logos, watermarks, bylines or buttons."""

import re
from itertools import dropwhile
from typing import NamedTuple

# Fewer words are a label or a name, unless they end as a sentence does or are set as a headline.
PROSE_WORDS = 4
WORD_LENGTH = 2.5  # in heights of its line
HEADLINE_WIDTH = 0.4  # of the picture's
HEADLINE_TILT = 15  # degrees; more is the slant of a watermark

_UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"  # Chinese and Japanese
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\W\d_{_UNSPACED}]+(?:['’][a-z]+)?")
_SPACE_IN_UNSPACED = re.compile(rf"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])")
_SENTENCE_END = re.compile(r"[.!?…。！？؟।][\"”')]*$")
_NO_WORDS = re.compile(  # handles, sites, counts and times
    r"@\w+|\S+\.(?:com|org|net|io)\b\S*|\d+(?:[.,:]\d+)* ?(?:[ap]m\b|[hmskd]\b)?", re.I
)
_HANDLE_LINE = re.compile(r"@[\w.@-]+(?: ?[·•] .{1,20})?")
# Credits, what a service says about a post, and bylines such as "Acme @acme · 2h".
_FURNITURE = re.compile(
    r"""
      ^(?:©|\(c\)|copyright\b|(?:photo|image)\ ?(?:by\b|credit|:)) | [®™]$ | all\ rights\ reserved
    | ^(?:liked\ by|replying\ to|posted\ by)\b | found\ this\ helpful$ | (?:twitter|x)\ for\ \w+$
    | ^[^@]{1,50}@\w+\s*[·•.-]\s*(?:\d+\ ?[a-z]{1,3}|[a-z]{3}\ \d[\d,\ ]*|follow)[\s.…]*$
    """,
    re.I | re.VERBOSE,
)
_CONTROLS = frozenset(
    [
        "like",
        "likes",
        "liked",
        "love",
        "reply",
        "replies",
        "retweet",
        "retweets",
        "repost",
        "reposts",
        "quote",
        "quotes",
        "share",
        "shares",
        "comment",
        "comments",
        "view",
        "views",
        "bookmark",
        "bookmarks",
        "follow",
        "following",
        "followers",
        "subscribe",
        "save",
        "send",
        "report",
        "helpful",
        "translate",
        "post",
        "tweet",
        "show",
        "more",
        "see",
        "all",
        "add",
        "write",
        "your",
        "a",
        "an",
        "message",
        "edited",
        "delivered",
        "read",
        "sent",
        "seen",
        "ago",
        "today",
        "yesterday",
        "at",
        "minutes",
        "hours",
        "days",
        "verified",
        "purchase",
    ]
)


class Line(NamedTuple):
    text: str
    left: float
    right: float
    middle: float  # from the top
    height: float
    tilt: float = 0


def message_of(lines: list[Line], page_width: int) -> str:
    """A passage to a line, from the top."""
    blocks = _blocks([line for line in _rejoined(lines) if not _is_furniture(line)])
    passages = (_body(block) for block in blocks)
    return "\n".join(_text(found) for found in passages if _says_something(found, page_width))


def is_passage(unread: list[Line], page_width: int) -> bool:
    """Whether lines that cannot be read would, by their size, be part of the message."""
    for block in _blocks(unread):
        # A single wide word is more often a row of people, or a fence.
        words = sum((line.right - line.left) / line.height for line in block) / WORD_LENGTH
        if words >= PROSE_WORDS or (words >= 2 and _is_headline(block, page_width)):
            return True
    return False


def _rejoined(pieces: list[Line]) -> list[Line]:
    """The detector may cut a line at a space. Buttons and columns stand further apart."""
    lines: list[Line] = []
    for piece in sorted(pieces, key=lambda piece: piece.left):
        for at, line in enumerate(lines):
            height = min(line.height, piece.height)
            if abs(piece.middle - line.middle) < height / 2 and piece.left - line.right < height:
                texts = [line.text, piece.text][:: -1 if _runs_leftwards(line) else 1]
                lines[at] = line._replace(text=" ".join(texts), right=piece.right)
                break
        else:
            lines.append(piece)
    return lines


def _is_furniture(line: Line) -> bool:
    return bool(_FURNITURE.search(line.text))


def _blocks(lines: list[Line]) -> list[list[Line]]:
    """Lines of like size, each close under the last."""
    blocks: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.middle):
        above = next((block for block in reversed(blocks) if _continues(block[-1], line)), None)
        if above:
            above.append(line)
        else:
            blocks.append([line])
    return blocks


def _continues(above: Line, line: Line) -> bool:
    low, high = sorted((above.height, line.height))
    overlap = min(above.right, line.right) - max(above.left, line.left)
    close = overlap > 0 and high < 1.7 * low and line.middle - above.middle < 1.5 * high
    return close and _runs_leftwards(above) == _runs_leftwards(line)


def _runs_leftwards(line: Line) -> bool:
    return bool(re.search("[\u0621-\u064a]", line.text))


def _body(block: list[Line]) -> list[Line]:
    """Without the author above it or the buttons below. A line that wrapped is never short."""
    widest = max(line.right - line.left for line in block)

    def is_short(line: Line) -> bool:
        return line.right - line.left < 0.6 * widest

    def is_name(line: Line) -> bool:
        centred = abs(line.left + line.right - block[-1].left - block[-1].right) < line.height
        return is_short(line) and _is_title(line.text) and not centred

    signed = len(block) > 2 and is_short(block[0]) and _HANDLE_LINE.fullmatch(block[1].text)
    body = list(dropwhile(is_name, block[2:] if signed else block))
    while len(body) > 1 and _is_controls(body[-1].text) and is_short(body[-2]):
        body.pop()
    return body


def _says_something(passage: list[Line], page_width: int) -> bool:
    text = _text(passage)
    if _is_controls(text):
        return False
    words = len(_words(text))
    if words >= PROSE_WORDS or (words > 1 and _SENTENCE_END.search(text)):
        return True
    return not _is_title(text) and _is_headline(passage, page_width)


def _is_headline(passage: list[Line], page_width: int) -> bool:
    return any(
        line.right - line.left >= HEADLINE_WIDTH * page_width and abs(line.tilt) < HEADLINE_TILT
        for line in passage
    )


def _text(passage: list[Line]) -> str:
    return _SPACE_IN_UNSPACED.sub("", " ".join(line.text for line in passage))


def _words(text: str) -> list[str]:
    return _WORD.findall(_NO_WORDS.sub(" ", text))


def _is_title(text: str) -> bool:
    return all(word.istitle() for word in _words(text)) and not _SENTENCE_END.search(text)


def _is_controls(text: str) -> bool:
    words = {word.lower() for word in _words(text)}
    return words <= _CONTROLS and not (words and _SENTENCE_END.search(text))
