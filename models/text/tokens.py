"""Text as token ids. Imports no torch."""

from collections.abc import Sequence
from pathlib import Path

from tokenizers import Tokenizer

from moodstream.models.text.preparation import prepare_text
from moodstream.models.text.windows import split_windows


class TextReader:
    def __init__(self, tokenizer: Tokenizer, window: int) -> None:
        self._tokenizer = tokenizer
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        # A post that spells "</s>" or "[SEP]" is text, not a control token.
        self._tokenizer.encode_special_tokens = True
        self._opening, *self._closing = self._tokenizer.encode("").ids
        self._room = window - 1 - len(self._closing)

    def windows(self, texts: Sequence[str]) -> list[list[list[int]]]:
        """For each text, the token ids of its windows. An empty text has one empty window."""
        prepared = [prepare_text(text) for text in texts]
        encodings = self._tokenizer.encode_batch(prepared, add_special_tokens=False)
        return [
            [self.framed(ids) for ids in split_windows(text, encoding, self._room)]
            for text, encoding in zip(prepared, encodings, strict=True)
        ]

    def save(self, file: Path) -> None:
        self._tokenizer.save(str(file), pretty=False)

    def word_tokens(self, words: Sequence[str]) -> list[list[int]]:
        # The space makes byte-level vocabularies choose the form that starts a word.
        encode = self._tokenizer.encode
        return [encode(f" {word}", add_special_tokens=False).ids for word in words]

    def framed(self, ids: Sequence[int]) -> list[int]:
        return [self._opening, *ids, *self._closing]

    def has_words(self, windows: list[list[int]]) -> bool:
        return windows != [self.framed([])]
