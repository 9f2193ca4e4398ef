"""Reading posts from a file."""

import codecs
from collections.abc import Iterator
from typing import BinaryIO


def read_json_lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yield each line that is not blank, with its number.

    Lines stay bytes, so that one line with a bad byte is one rejected post.
    """
    for number, line in enumerate(file, start=1):
        if record := line.removeprefix(codecs.BOM_UTF8).strip():
            yield number, record
