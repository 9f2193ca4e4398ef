"""A text under substitutions, with spans that follow their words."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from typing import Any

from moodstream.feeds.unicode import Span


class Edited:
    """The spans never change what is done to the text."""

    def __init__(self, text: str, spans: Sequence[Span] = ()) -> None:
        self.text, self.spans = text, list(spans)

    def replace(self, pattern: Any, new: str | Callable[[re.Match[str]], str]) -> None:
        """A span that reaches into a match grows to hold all of its replacement."""
        if not self.spans:
            self.text = pattern.sub(new, self.text)
            return
        starts, ends, shifts = [], [], [0]  # shifts[n]: of all that follows the nth match

        def noted(match: re.Match[str]) -> str:
            made = match.expand(new) if isinstance(new, str) else new(match)
            if growth := len(made) - len(match[0]):
                starts.append(match.start())
                ends.append(match.end())
                shifts.append(shifts[-1] + growth)
            return made

        def moved(start: int, end: int) -> Span:
            before, through = bisect_right(ends, start), bisect_left(starts, end)
            if before < through:
                start, end = min(start, starts[before]), max(end, ends[through - 1])
            return start + shifts[before], end + shifts[max(through, before)]

        self.text = pattern.sub(noted, self.text)
        self.spans = [moved(*span) for span in self.spans] if starts else self.spans
