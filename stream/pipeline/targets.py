"""The names that a post is judged towards: its own `targets`, and the watched terms."""

from moodstream.feeds.posts import Post
from moodstream.feeds.terms import Terms
from moodstream.feeds.unicode import Span, readable
from moodstream.stream.records import Notice, Result, TargetResult, label_of, score_of


class Targets:
    def __init__(self, post: Post, watched: Terms) -> None:
        self._own, self._watched = Terms.literal(post.target_names), watched
        self._terms: dict[str, list[Span]] = {}
        self._written = self._find(post.text or "")
        self.spans = tuple(self._written.values())

    def add_to(self, result: Result, judged: list[dict[str, float] | None], heard: str) -> None:
        """`judged` follows `spans`. A name that the model did not judge gets the post's verdict."""
        named = self._written | (self._find(heard) if heard else {})
        verdicts = dict(zip(self._written, judged, strict=False))
        result.targets = []
        for name in named:
            shares = verdicts.get(name) or result.probabilities
            result.targets.append(TargetResult(name, label_of(shares), score_of(shares)))
        if self._watched:
            result.terms = list(self._terms)
        result.warnings += [
            Notice("target_not_found", f"`targets`: the post does not name {name!r}")
            for name in self._own.names
            if name not in named
        ]

    def _find(self, text: str) -> dict[str, list[Span]]:
        text = readable(text)
        watched = self._watched.spans_in(text) if self._watched else {}
        self._terms.update(watched)
        # A name that is both has every spelling of the watched term.
        return (self._own.spans_in(text) if self._own else {}) | watched
