"""Grouping rows of unequal length into batches."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

LENGTH_STEP = 4

# `map`, or an executor's, to run batches side by side.
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


def token_budget(device_type: str) -> int:
    # On a CPU, larger batches spill out of the cache and gain nothing.
    return 32768 if device_type == "cuda" else 1024


def batches_by_length(
    lengths: Sequence[int], budget: int, step: int = LENGTH_STEP
) -> Iterator[tuple[int, list[int]]]:
    """Yield (padded length, row indices), shortest first, with length x count within the budget.

    A row's padded length follows from its own length alone. Its arithmetic is then the same in
    any batch, which matters in 8 or 16 bits, where another order of sums gives another rounding.
    """
    buckets = defaultdict(list)
    for index, length in enumerate(lengths):
        buckets[-(-length // step) * step].append(index)
    for padded, indices in sorted(buckets.items()):
        count = max(budget // max(padded, 1), 1)
        for start in range(0, len(indices), count):
            yield padded, indices[start : start + count]
