"""What people type to search: words, "phrases", prefix*, AND, OR, NOT, -word and brackets."""

import re
from collections import deque
from typing import Literal, NamedTuple

from moodstream.analysis.copies import words_of
from moodstream.errors import BadQuery

MOST_CHARS, MOST_PARTS, DEEPEST = 2000, 100, 6
_PART = re.compile(r"""["“”„«「][^"“”»」]*["“”»」]?\*?|[()]|-(?=\S)|[^\s()"“”„«「]+""")


class Phrase(NamedTuple):
    words: list[str]
    is_prefix: bool = False  # of its last word


class Group(NamedTuple):
    operator: Literal["AND", "OR", "NOT"]
    parts: "list[Query]"


Query = Phrase | Group


def parse_query(text: str) -> Query:
    if len(text) > MOST_CHARS or len(parts := _PART.findall(text)) > MOST_PARTS:
        raise BadQuery(f"a search may have {MOST_PARTS} words, and {MOST_CHARS:,} characters")
    # Marks such as & are not indexed.
    left = deque(part for part in parts if part in "()-" or words_of(part))
    if not left:
        raise BadQuery("the search has no word in it")
    query = _either(left, 0)
    if left:
        raise BadQuery("the search closes a bracket that it did not open")
    return query


def has_not(query: Query) -> bool:
    return isinstance(query, Group) and (query.operator == "NOT" or any(map(has_not, query.parts)))


def _either(left: deque[str], depth: int) -> Query:
    parts = [_all(left, depth)]
    while left and left[0] == "OR":
        left.popleft()
        parts.append(_all(left, depth))
    return Group("OR", parts) if parts[1:] else parts[0]


def _all(left: deque[str], depth: int) -> Query:
    parts = [_one(left, depth)]
    while left and left[0] not in ("OR", ")"):
        if left[0] == "AND":
            left.popleft()
        parts.append(_one(left, depth))
    return Group("AND", parts) if parts[1:] else parts[0]


def _one(left: deque[str], depth: int) -> Query:
    if depth > DEEPEST:
        raise BadQuery(f"a search may be nested {DEEPEST} deep")
    if not left or left[0] in ("AND", "OR", ")"):
        place = f"before {left[0]}" if left else "at its end"
        raise BadQuery(f"the search lacks a word {place}. To find AND, OR or NOT, use quotes")
    if (part := left.popleft()) in ("NOT", "-"):
        return Group("NOT", [_one(left, depth + 1)])
    if part != "(":
        return Phrase(words_of(part), part.endswith("*"))
    inner = _either(left, depth + 1)
    if not left:
        raise BadQuery("the search opens a bracket that it does not close")
    left.popleft()
    return inner
