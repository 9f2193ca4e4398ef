"""Which offsets are safe to commit."""

from collections.abc import Hashable


class OffsetLedger:
    """Records finish in any order. An offset is committed only when all before it have."""

    def __init__(self) -> None:
        self._unfinished: dict[Hashable, dict[int, int]] = {}
        self._after_last: dict[Hashable, int] = {}

    def begin(self, partition: Hashable, offset: int) -> None:
        """Call in the order of reading. Gaps between offsets are fine, and so are re-reads."""
        unfinished = self._unfinished.setdefault(partition, {})
        unfinished[offset] = unfinished.get(offset, 0) + 1
        self._after_last[partition] = offset + 1

    def finish(self, partition: Hashable, offset: int) -> None:
        unfinished = self._unfinished[partition]
        unfinished[offset] -= 1
        if not unfinished[offset]:
            del unfinished[offset]

    def safe_offset(self, partition: Hashable) -> int | None:
        """Where a successor must start reading."""
        return min(self._unfinished.get(partition, ()), default=self._after_last.get(partition))
