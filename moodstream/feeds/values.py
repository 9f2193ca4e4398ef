"""The values that NumPy, pandas and Arrow put in a post."""

from collections.abc import Mapping
from datetime import date, time, timedelta
from pathlib import PurePath
from typing import Any

import msgspec
import numpy as np

from moodstream.feeds.posts import to_json


def plain(value: Any) -> Any:
    """As JSON's own types. Every kind of missing value becomes None."""
    match value:
        case _ if type(value) in (str, int):
            return value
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


def as_text(value: Any) -> str:
    """For a table's cell. What is no text is written as JSON."""
    value = plain(value)
    return "" if value is None else value if isinstance(value, str) else to_json(value).decode()
