"""Tying a process to the one that started it."""

import ctypes
import signal
import sys

_PR_SET_PDEATHSIG = 1
_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None


def end_with_parent(how: signal.Signals = signal.SIGTERM) -> None:
    """On Linux, where the parent is the very thread that started this process."""
    if _LIBC is not None:
        _LIBC.prctl(_PR_SET_PDEATHSIG, how)
