"""Text as token ids. Imports no torch."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple

from tokenizers import Encoding, Tokenizer

from moodstream.feeds.unicode import Span
from moodstream.models.spec import TextSpec
from moodstream.models.text.edited import Edited
from moodstream.models.text.preparation import prepare
from moodstream.models.text.windows import split_windows


class Place(NamedTuple):
    """Where a target is named."""

    window: int
    tokens: slice


class Tokenised(NamedTuple):
    windows: list[list[int]]  # an empty text has one, with just the control tokens
    has_words: bool
    targets: list[list[Place]]  # none for a name that preparation removed, as in a link


class TextReader:
    def __init__(self, tokenizer: Tokenizer, spec: TextSpec) -> None:
        self._tokenizer = tokenizer
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        # A post that spells "</s>" or "[SEP]" is text, not a control token.
        self._tokenizer.encode_special_tokens = True
        self._opening, *self._closing = self._tokenizer.encode("").ids
        self._preparation = spec.preparation
        self._room = spec.window - 1 - len(self._closing)

    def read(
        self, texts: Sequence[str], targets: Sequence[Sequence[Sequence[Span]]] | None = None
    ) -> list[Tokenised]:
        """`targets`: for each text, the spans of `readable(text)` that name each of its targets."""
        targets = targets or [()] * len(texts)
        prepared = [
            prepare(text, [*chain(*own)], self._preparation, self._token_count)
            for text, own in zip(texts, targets, strict=True)
        ]
        encodings = self._tokenizer.encode_batch(
            [p.text for p in prepared], add_special_tokens=False
        )
        return list(map(self._tokenised, prepared, encodings, targets))

    def windows(self, texts: Sequence[str]) -> list[list[list[int]]]:
        return [found.windows for found in self.read(texts)]

    def vocabulary(self) -> dict[str, int]:
        return dict(self._tokenizer.get_vocab())

    def save(self, file: Path) -> None:
        self._tokenizer.save(str(file), pretty=False)

    def word_tokens(self, words: Sequence[str]) -> list[list[int]]:
        # The space makes byte-level vocabularies choose the form that starts a word.
        encode = self._tokenizer.encode
        return [encode(f" {word}", add_special_tokens=False).ids for word in words]

    def framed(self, ids: Sequence[int]) -> list[int]:
        return [self._opening, *ids, *self._closing]

    def _token_count(self, word: str) -> int:
        return len(self.word_tokens([word])[0])

    def _tokenised(
        self, text: Edited, encoding: Encoding, targets: Sequence[Sequence[Span]]
    ) -> Tokenised:
        ids, parts = encoding.ids, split_windows(text.text, encoding, self._room)
        windows = [self.framed(ids[part.start : part.stop]) for part in parts]
        offsets, spans = encoding.offsets if targets else [], iter(text.spans)

        def places(start: int, end: int) -> Iterator[Place]:
            first = bisect_right(offsets, start, key=itemgetter(1))
            at = bisect_right(parts, first, key=attrgetter("start")) - 1
            after = min(bisect_left(offsets, end, key=itemgetter(0)), parts[at].stop)
            if first < after and text.text[start:end].strip():
                yield Place(at, slice(1 + first - parts[at].start, 1 + after - parts[at].start))

        found = [[p for span in islice(spans, len(own)) for p in places(*span)] for own in targets]
        return Tokenised(windows, bool(ids), found)
