"""How one request takes its turns at the cores, and how long its stages took."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")


class TimeSlicer:
    def __init__(self, queue: Executor | None, progress: Callable[[], None]) -> None:
        """A batch has no `queue`: it goes at once, and in one turn."""
        self._queue, self._progress = queue, progress
        self.seconds: dict[str, Any] = Counter()

    def turns(self, items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
        size = size if self._queue else max(len(items), 1)
        for start in range(0, len(items), size):
            if start:
                self._progress()
            yield items[start : start + size]

    def take(self, work: Callable[[Any], T], turn: object) -> T:
        return self._queue.submit(work, turn).result() if self._queue else work(turn)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - started
