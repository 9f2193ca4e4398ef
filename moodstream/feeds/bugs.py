"""Unexpected exceptions: how to name one, and which are never a record's fault."""

import errno
import traceback

_SHORTAGES = {
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EROFS,
    errno.EIO,
    errno.EMFILE,
    errno.ENFILE,
    errno.ENOMEM,
}


def describe_error(error: BaseException) -> str:
    """The type and the place, not the message, which may quote a post."""
    frames = traceback.extract_tb(error.__traceback__)
    return f"{type(error).__name__} in {frames[-1].name if frames else 'a callback'}"


def is_out_of_resources(error: BaseException) -> bool:
    """Of memory, disk or files. A small post might pass where this one did not."""
    return isinstance(error, MemoryError) or getattr(error, "errno", None) in _SHORTAGES
