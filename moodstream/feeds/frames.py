"""Data frames as posts."""

from collections.abc import Iterator, Mapping
from typing import Any

import narwhals

from moodstream.feeds.files.columns import RowReader
from moodstream.feeds.files.entries import FileError
from moodstream.feeds.posts import Fields, Rejected
from moodstream.feeds.values import plain


def as_frame(posts: object) -> narwhals.DataFrame[Any] | None:
    frame = narwhals.from_native(posts, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        return frame.collect()
    return frame if isinstance(frame, narwhals.DataFrame) else None


def frame_rows(
    posts: object, columns: Mapping[str, str] | None = None
) -> Iterator[Fields | Rejected] | None:
    """A frame's rows as posts, with columns named as a table's are. None if it is no frame."""
    if (frame := as_frame(posts)) is None:
        return None
    header = list(map(str, frame.columns))
    cells = plain(frame.rows())
    try:
        reader = RowReader(header, columns or {}, first=cells[0] if cells else [])
        if not reader.has_content:
            raise FileError(
                f"the frame needs a column `text`, `image` or `video`, and has {header}"
            )
        rows = [*map(reader.post, cells)]
        reader.paths.check_all_were_found()
    except FileError as error:
        cause = str(error).partition("; choose")[0]
        raise ValueError(f'{cause}; name yours with columns={{"text": ...}}') from None
    return iter(rows)
