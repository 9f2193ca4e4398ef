"""Media that need no network: inline data and local paths."""

import base64
import binascii
from io import BufferedReader
from pathlib import Path

from moodstream.feeds.bugs import is_out_of_resources

_URL_SAFE_TO_STANDARD = str.maketrans("-_", "+/", " \t\r\n=")


class MediaError(Exception):
    """One medium cannot be read."""


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise MediaError(f"the file is over the limit of {limit:,} bytes")


def read_inline(data: str, limit: int) -> bytes:
    """Decode base64: either alphabet, wrapped or not, padded or not, bare or as a data URL."""
    if data.startswith("data:"):
        data = data.partition(",")[2]
    digits = data.translate(_URL_SAFE_TO_STANDARD)
    check_size(len(digits) * 3 // 4, limit)
    try:
        return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
    except (binascii.Error, ValueError):
        raise MediaError("`data` is not base64") from None


def read_path(path: str, folder: Path, limit: int, *, confined: bool) -> bytes:
    with open_path(path, folder, limit, confined=confined) as file:
        return file.read()


def open_path(path: str, folder: Path, limit: int, *, confined: bool) -> BufferedReader:
    """Open a file relative to `folder`. If `confined`, no link or `..` may lead out of it."""
    try:
        file = (folder / path).resolve()
        if confined and not file.is_relative_to(folder.resolve()):
            raise MediaError("`path` leads outside the media folder")
        if not file.is_file():
            raise MediaError(f"there is no file at `path` {path[:200]!r}")
        check_size(file.stat().st_size, limit)
        return file.open("rb")
    except (OSError, ValueError, RuntimeError) as error:
        if is_out_of_resources(error):
            raise
        reason = getattr(error, "strerror", None) or type(error).__name__
        raise MediaError(f"`path` {path[:200]!r} cannot be read: {reason}") from None
