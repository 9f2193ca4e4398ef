"""Working on a frame once, however long it stays on the screen."""

import hashlib
import io
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from cachetools import LRUCache
from PIL import Image

T = TypeVar("T")
REMEMBERED_FRAMES = 256


class FrameMemory(Generic[T]):
    def __init__(self, work: Callable[[Image.Image], T]) -> None:
        self._work, self._lock = work, threading.Lock()
        self._found: LRUCache[bytes, T] = LRUCache(REMEMBERED_FRAMES)

    def of(self, frame: Path) -> T:
        key = hashlib.sha256(content := frame.read_bytes()).digest()
        with self._lock:
            found = self._found.get(key)
        if found is None:
            found = self._work(Image.open(io.BytesIO(content)))
            with self._lock:
                self._found[key] = found
        return found
