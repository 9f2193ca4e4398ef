"""The names that a post is judged towards: its own `targets` and `about`, and the watched terms."""

import re

from moodstream.feeds.posts import Post
from moodstream.feeds.terms import Terms, term_key
from moodstream.feeds.unicode import readable
from moodstream.records.results import Notice, Result, TargetResult, label_of, score_of

_HYPHENATED = re.compile(r"\b\w+(?:-\w+)+")


def spoken_names(post: Post, watched: Terms) -> tuple[str, ...]:
    """What to listen for in its clip. Nobody says the sign before a tag or a handle."""
    names = [*post.target_names, *post.about_names, *watched.spellings]
    return tuple(dict.fromkeys(readable(name).lstrip("#@") for name in names))


def rejoined(transcript: str, names: tuple[str, ...]) -> str:
    """A hyphen cannot be heard, so "sky-lark" names Skylark, unless a name is spelt with it."""
    keys = set(map(term_key, names))

    def spelling(word: re.Match[str]) -> str:
        whole = word[0].replace("-", "")
        return whole if term_key(whole) in keys and term_key(word[0]) not in keys else word[0]

    return _HYPHENATED.sub(spelling, transcript)


class Targets:
    def __init__(self, post: Post, watched: Terms) -> None:
        self._asked, self._watching = post.target_names, bool(watched)
        self._own = Terms.literal([*post.target_names, *post.about_names])
        self._about = {name: watched.called(name) for name in post.about_names}
        text = readable(post.text or "")
        self._terms = watched.spans_in(text) if watched else {}
        # A name that is both has every spelling of the watched term.
        self._named = (self._own.spans_in(text) if self._own else {}) | self._terms
        self.spans = tuple(self._named.values())

    def add_to(self, result: Result, judged: list[dict[str, float] | None]) -> None:
        """`judged` follows `spans`. A name that the model did not judge gets the post's verdict."""
        verdicts = dict(zip(self._named, judged, strict=False))
        for name, term in self._about.items():
            # The text may name it by another of the term's spellings.
            found = verdicts.get(term or name) or verdicts.get(name)
            verdicts |= {name: found, term or name: found}
        terms = dict.fromkeys([*self._terms, *filter(None, self._about.values())])
        result.targets = []
        for name in self._named | self._about | terms:
            shares = verdicts.get(name) or result.probabilities
            result.targets.append(TargetResult(name, label_of(shares), score_of(shares)))
        if self._watching:
            result.terms = list(terms)
        result.warnings += [
            Notice("target_not_found", f"`targets`: the post does not name {name!r}")
            for name in dict.fromkeys(self._asked)
            if name not in self._named | self._about
        ]
