"""Which records are safe to commit."""

from collections import deque
from collections.abc import Hashable, Iterable
from itertools import pairwise


class OffsetLedger:
    """Records finish in any order. An offset is committed only when all before it have.

    A commit also lists those that finished out of turn, so that a successor passes over them.
    """

    def __init__(self) -> None:
        self._unfinished: dict[Hashable, dict[int, int]] = {}
        self._after_last: dict[Hashable, int] = {}
        self._divided: dict[Hashable, set[int]] = {}
        self._inherited: dict[Hashable, deque[range]] = {}

    def inherit(self, partition: Hashable, finished: Iterable[range]) -> None:
        self._inherited[partition] = deque(finished)

    def begin(self, partition: Hashable, offset: int) -> bool:
        """Call in the order of reading. Gaps between offsets are fine, and so are re-reads.

        False if an earlier reader finished the record, which then needs nothing more.
        """
        self._after_last[partition] = offset + 1
        inherited = self._inherited.get(partition)
        while inherited and inherited[0].stop <= offset:
            inherited.popleft()
        if inherited and offset in inherited[0]:
            return False
        unfinished = self._unfinished.setdefault(partition, {})
        unfinished[offset] = unfinished.get(offset, 0) + 1
        return True

    def divide(self, partition: Hashable, offset: int) -> None:
        """The record holds several posts.

        A successor would repeat even those that are done, so it must repeat their edits too.
        """
        self._divided.setdefault(partition, set()).add(offset)

    def finish(self, partition: Hashable, offset: int) -> None:
        unfinished = self._unfinished[partition]
        unfinished[offset] -= 1
        if not unfinished[offset]:
            del unfinished[offset]
            self._divided.get(partition, set()).discard(offset)

    @property
    def all_finished(self) -> bool:
        return not any(self._unfinished.values())

    def safe_offset(self, partition: Hashable) -> int | None:
        """Where a successor must start reading."""
        return min(self._unfinished.get(partition, ()), default=self._frontier(partition))

    def finished_beyond(self, partition: Hashable) -> list[range]:
        """What it can pass over from there."""
        frontier, divided = self._frontier(partition) or 0, self._divided.get(partition, ())
        end = min([frontier, *divided])
        edges = sorted(offset for offset in self._unfinished.get(partition, ()) if offset < end)
        own = [range(at + 1, stop) for at, stop in pairwise([*edges, end]) if at + 1 < stop]
        inherited = () if divided else self._inherited.get(partition, ())
        return own + [span for span in inherited if span.start > frontier]

    def _frontier(self, partition: Hashable) -> int | None:
        """The first offset that neither this reader has begun nor an earlier one has finished."""
        at = self._after_last.get(partition)
        spans = () if at is None else self._inherited.get(partition, ())
        return next((span.stop for span in spans if at in span), at)
