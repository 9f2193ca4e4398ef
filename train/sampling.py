"""Which examples an epoch sees, and in which batches."""

import random
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

# Examples are sorted by length within this many batches: little padding, yet a new mix each epoch.
BATCHES_SORTED_TOGETHER = 32


def at_most(limit: int | None, examples: list[T], rng: random.Random) -> list[T]:
    return examples if limit is None or len(examples) <= limit else rng.sample(examples, limit)


def take_turns(pool: Sequence[T], count: int, seed: str, epoch: int) -> list[T]:
    """One fixed order, entered further on each epoch, so that every example gets its turn."""
    order = list(pool)
    random.Random(seed).shuffle(order)
    return [order[at % len(order)] for at in range(epoch * count, (epoch + 1) * count)]


def shuffled_batches(
    drawn: list[T], length: Callable[[T], int], size: int, seed: str
) -> list[list[T]]:
    rng, span = random.Random(seed), size * BATCHES_SORTED_TOGETHER
    rng.shuffle(drawn)
    chunks = (
        sorted(drawn[start : start + span], key=length) for start in range(0, len(drawn), span)
    )
    ordered = [example for chunk in chunks for example in chunk]
    batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    rng.shuffle(batches)
    return batches
