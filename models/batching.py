"""Grouping rows of unequal length into batches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

LENGTH_STEP = 4


def batches_by_length(lengths: Sequence[int], token_budget: int) -> Iterator[tuple[int, list[int]]]:
    """Yield (padded length, row indices), shortest first, with length x count within the budget.

    A row's padded length follows from its own length alone. Its arithmetic is then the same in
    any batch, which matters in 16 bits, where another order of sums gives another rounding.
    """
    buckets = defaultdict(list)
    for index, length in enumerate(lengths):
        buckets[-(-length // LENGTH_STEP) * LENGTH_STEP].append(index)
    for padded, indices in sorted(buckets.items()):
        count = max(token_budget // max(padded, 1), 1)
        for start in range(0, len(indices), count):
            yield padded, indices[start : start + count]
