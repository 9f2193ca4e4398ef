"""What the Triton kernels share."""

from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl


def autotune(configs: list[triton.Config], **options: Any) -> Callable[[Any], Any]:
    """The interpreter has nothing to time, so it takes the first config."""
    return triton.autotune(configs[:1] if triton.knobs.runtime.interpret else configs, **options)


def dot_precision(dtype: torch.dtype) -> str:
    """Tiles are always fp32. One tf32 product holds 16-bit inputs exactly; fp32 needs three."""
    return "tf32x3" if dtype == torch.float32 else "tf32"


def size_class(rows: int) -> int:
    """The autotuner's key, so that each new batch size does not start a new search."""
    return rows.bit_length()


@triton.jit
def load_tile(
    matrix: tl.tensor, rows: tl.tensor, columns: tl.tensor, height: tl.tensor, width: tl.tensor
) -> tl.tensor:
    """Part of a row-major matrix, in fp32, with zeros past its edges."""
    inside = (rows[:, None] < height) & (columns[None, :] < width)
    offsets = rows[:, None].to(tl.int64) * width + columns[None, :]
    return tl.load(matrix + offsets, inside, other=0).to(tl.float32)


@triton.jit
def store_tile(
    matrix: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    values: tl.tensor,
    ADD: tl.constexpr,
) -> None:
    inside = (rows[:, None] < height) & (columns[None, :] < width)
    places = matrix + rows[:, None].to(tl.int64) * width + columns[None, :]
    if ADD:
        tl.atomic_add(places, values, inside, sem="relaxed")
    else:
        tl.store(places, values, inside)
