"""Posts from a Python program: data frames, and the values that NumPy and pandas put in them."""

from collections.abc import Iterator, Mapping
from datetime import date, time, timedelta
from pathlib import PurePath
from typing import Any

import msgspec
import narwhals
import numpy as np

from moodstream.feeds.files.columns import LABEL_FIELDS, Columns, from_cells
from moodstream.feeds.files.entries import FileError
from moodstream.feeds.posts import Fields

_CONTENT = {"text", "images", "video"}


def frame_rows(posts: object) -> Iterator[Fields] | None:
    """A frame's rows as posts, with columns named as a table's are. None if it is no frame."""
    frame = narwhals.from_native(posts, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        return None
    header = list(map(str, frame.columns))
    try:
        places = Columns({}).places(header)
    except FileError as error:
        raise ValueError(f"{str(error).partition(';')[0]}; rename or drop one") from None
    if not _CONTENT & places.keys():
        raise ValueError(f"the frame needs a column `text`, `image` or `video`, and has {header}")
    return (_post(header, places, plain(row)) for row in frame.iter_rows())


def plain(value: Any) -> Any:
    """As JSON's own types. Every kind of missing value becomes None."""
    match value:
        case Mapping():
            return {plain(key): plain(item) for key, item in value.items()}
        case np.datetime64():
            return plain(value.astype("datetime64[us]").item())
        case np.ndarray() if value.dtype.kind == "M" and value.ndim:
            return list(map(plain, value))
        case np.floating():
            return plain(float(str(value)))  # 0.1 in 32 bits is not 0.10000000149
        case np.ndarray() | np.generic():
            return plain(value.tolist())
        case list() | tuple():
            return list(map(plain, value))
        case msgspec.Struct():
            return plain(msgspec.structs.asdict(value))
        case _ if type(value).__name__ in ("NAType", "NaTType"):  # pandas may not be installed
            return None
        case float() if value != value:
            return None
        case date() | time():
            return value.isoformat().replace("+00:00", "Z")
        case timedelta():
            return timedelta(seconds=value.total_seconds())
        case PurePath():
            return str(value)
    return value


def _post(header: list[str], places: dict[str, int], cells: list[Any]) -> Fields:
    post = {field: cells[at] for field, at in places.items()}
    if isinstance(post.get("id"), float):
        # A gap turns a column of whole numbers into floats, which round the long ones.
        exact = post["id"].is_integer() and abs(post["id"]) < 2**53
        post["id"] = int(post["id"]) if exact else None
    used = {
        at for field, at in places.items() if field not in LABEL_FIELDS and post[field] is not None
    }
    others = {header[at]: c for at, c in enumerate(cells) if at not in used and c is not None}
    return from_cells(post) | {
        "meta": (others["meta"] if [*others] == ["meta"] else others) or None
    }
