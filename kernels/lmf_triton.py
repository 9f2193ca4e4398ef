"""Low-rank fusion in one launch each way. No batch x rank x out tensor leaves the registers."""

from collections.abc import Sequence
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from moodstream.kernels.tiles import autotune, dot_precision, load_tile, size_class, store_tile

CONFIGS = [
    triton.Config({"ROWS": rows, "COLUMNS": columns, "DEPTH": 32}, num_warps=warps, num_stages=2)
    for rows, columns, warps in ((16, 32, 2), (32, 32, 4), (64, 64, 8))
]
_KEY = ["batch_class", "sizes", "rank", "out", "PRECISION"]


@triton.jit
def _project(
    feature: tl.tensor,
    factor: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    batch: tl.tensor,
    size: tl.tensor,
    out: tl.tensor,
    DEPTH: tl.constexpr,
    PRECISION: tl.constexpr,
) -> tl.tensor:
    """A tile of [1; F] W for one rank. The appended 1 just selects W's first row."""
    constant = tl.load(factor + columns, columns < out, other=0).to(tl.float32)
    total = tl.zeros((rows.shape[0], columns.shape[0]), tl.float32) + constant[None, :]
    for first in range(0, size, DEPTH):
        inner = first + tl.arange(0, DEPTH)
        left = load_tile(feature, rows, inner, batch, size)
        right = load_tile(factor + out, inner, columns, size, out)
        total = tl.dot(left, right, total, input_precision=PRECISION)
    return total


@autotune(CONFIGS, key=_KEY)
@triton.jit(do_not_specialize=["batch", "batch_class"])
def forward_kernel(
    features: tl.tuple,
    factors: tl.tuple,
    rank_weights: tl.tensor,
    bias: tl.tensor,
    fused: tl.tensor,
    batch: tl.tensor,
    batch_class: tl.tensor,
    sizes: tl.tuple,
    rank: tl.tensor,
    out: tl.tensor,
    PRECISION: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for r in range(rank):
        product = tl.zeros((ROWS, COLUMNS), tl.float32) + tl.load(rank_weights + r).to(tl.float32)
        for m in tl.static_range(len(features)):
            product *= _project(
                features[m],
                factors[m] + r * (sizes[m] + 1) * out,
                rows,
                columns,
                batch,
                sizes[m],
                out,
                DEPTH,
                PRECISION,
            )
        total += product
    total += tl.load(bias + columns, columns < out, other=0).to(tl.float32)[None, :]
    store_tile(fused, rows, columns, batch, out, total, False)


@autotune(CONFIGS, key=_KEY, reset_to_zero=["gradients"])
@triton.jit(do_not_specialize=["batch", "batch_class"])
def backward_kernel(
    features: tl.tuple,
    factors: tl.tuple,
    rank_weights: tl.tensor,
    upstream: tl.tensor,
    gradients: tl.tensor,
    batch: tl.tensor,
    batch_class: tl.tensor,
    sizes: tl.tuple,
    rank: tl.tensor,
    out: tl.tensor,
    PRECISION: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """One tile of one rank: projects again, then adds its share to every gradient.

    `gradients` holds those of the rank weights, the bias, and each feature with its factor.
    """
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    r = tl.program_id(2)
    pull = load_tile(upstream, rows, columns, batch, out)
    projections: tl.tuple = ()
    product = pull
    for m in tl.static_range(len(features)):
        factor = factors[m] + r * (sizes[m] + 1) * out
        projection = _project(
            features[m], factor, rows, columns, batch, sizes[m], out, DEPTH, PRECISION
        )
        projections += (projection,)
        product *= projection
    tl.atomic_add(gradients + r, tl.sum(product), sem="relaxed")
    tl.atomic_add(
        gradients + rank + columns, tl.sum(pull, 0), (columns < out) & (r == 0), sem="relaxed"
    )

    pull *= tl.load(rank_weights + r).to(tl.float32)
    of_feature = gradients + rank + out
    for m in tl.static_range(len(features)):
        # The product of the others, not a division by this one, which may be zero.
        share = pull
        for other in tl.static_range(len(features)):
            if other != m:
                share *= projections[other]
        factor = factors[m] + r * (sizes[m] + 1) * out
        of_factors = of_feature + batch.to(tl.int64) * sizes[m]
        of_factor = of_factors + r * (sizes[m] + 1) * out
        tl.atomic_add(of_factor + columns, tl.sum(share, 0), columns < out, sem="relaxed")
        for first in range(0, sizes[m], DEPTH):
            inner = first + tl.arange(0, DEPTH)
            weights = load_tile(factor + out, inner, columns, sizes[m], out)
            to_feature = tl.dot(share, tl.trans(weights), input_precision=PRECISION)
            store_tile(of_feature, rows, inner, batch, sizes[m], to_feature, True)
            values = load_tile(features[m], rows, inner, batch, sizes[m])
            to_factor = tl.dot(tl.trans(values), share, input_precision=PRECISION)
            store_tile(of_factor + out, inner, columns, sizes[m], out, to_factor, True)
        of_feature = of_factors + rank * (sizes[m] + 1) * out


def _launch(
    kernel: Any,
    ranks: int,
    features: list[Tensor],
    factors: list[Tensor],
    dtype: torch.dtype,
    *tensors: Tensor,
) -> None:
    batch, (rank, _, out) = len(features[0]), factors[0].shape

    def grid(tile: dict[str, int]) -> tuple[int, int, int]:
        return -(-batch // tile["ROWS"]), -(-out // tile["COLUMNS"]), ranks

    with torch.cuda.device_of(features[0]):
        kernel[grid](
            tuple(feature.contiguous() for feature in features),
            tuple(factor.contiguous() for factor in factors),
            *(tensor.contiguous() for tensor in tensors),
            batch,
            size_class(batch),
            tuple(feature.shape[1] for feature in features),
            rank,
            out,
            PRECISION=dot_precision(dtype),
        )


@torch.library.custom_op("moodstream::lmf", mutates_args=())
def _forward(
    features: list[Tensor],
    factors: list[Tensor],
    rank_weights: Tensor,
    bias: Tensor,
    dtype: torch.dtype,
) -> Tensor:
    fused = _empty_output(features, factors, rank_weights, bias, dtype)
    _launch(forward_kernel, 1, features, factors, dtype, rank_weights, bias, fused)
    return fused


def _empty_output(
    features: list[Tensor], factors: list[Tensor], _: Tensor, bias: Tensor, dtype: torch.dtype
) -> Tensor:
    return bias.new_empty(features[0].shape[0], bias.shape[0], dtype=dtype)


@torch.library.custom_op("moodstream::lmf_backward", mutates_args=())
def _backward(
    features: list[Tensor], factors: list[Tensor], rank_weights: Tensor, upstream: Tensor
) -> Tensor:
    # One buffer, so that one fill clears every sum.
    gradients = _zero_gradients(features, factors, rank_weights, upstream)
    tensors = (rank_weights, upstream, gradients)
    _launch(backward_kernel, len(rank_weights), features, factors, upstream.dtype, *tensors)
    return gradients


def _zero_gradients(
    features: list[Tensor], factors: list[Tensor], rank_weights: Tensor, upstream: Tensor
) -> Tensor:
    count = upstream.shape[1] + sum(t.numel() for t in (rank_weights, *features, *factors))
    return upstream.new_zeros(count, dtype=torch.float32)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    features, factors, rank_weights, bias, _ = inputs
    pairs = (tensor for pair in zip(features, factors, strict=True) for tensor in pair)
    ctx.save_for_backward(rank_weights, bias, *pairs)


def _differentiate(ctx: Any, upstream: Tensor) -> tuple[Any, ...]:
    saved = ctx.saved_tensors
    flat = _backward(list(saved[2::2]), list(saved[3::2]), saved[0], upstream)
    parts = flat.split([tensor.numel() for tensor in saved])
    found = [part.view(like.shape).to(like.dtype) for part, like in zip(parts, saved, strict=True)]
    return found[2::2], found[3::2], found[0], found[1], None


_forward.register_fake(_empty_output)
_backward.register_fake(_zero_gradients)
_forward.register_autograd(_differentiate, setup_context=_remember)


def lmf_triton(
    features: Sequence[Tensor], factors: Sequence[Tensor], rank_weights: Tensor, bias: Tensor
) -> Tensor:
    """As `lmf_reference`. Under autocast only the output is cast; inputs are read as they are."""
    batch, rank, out = features[0].shape[0], rank_weights.numel(), bias.numel()
    # A wrong shape would make the kernel read past the end of a tensor.
    for feature, factor in zip(features, factors, strict=True):
        size = feature.shape[-1]
        if feature.shape != (batch, size) or factor.shape != (rank, size + 1, out):
            raise ValueError(
                f"expected features [{batch}, {size}] with factors [{rank}, {size + 1}, {out}], "
                f"not {list(feature.shape)} with {list(factor.shape)}"
            )
    device = bias.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else bias.dtype
    return _forward(list(features), list(factors), rank_weights, bias, dtype)
