"""SupCon from tiles of the similarity matrix, which never exists as a whole."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional

from moodstream.kernels.tiles import autotune, dot_precision, load_tile, size_class, store_tile

CONFIGS = [
    triton.Config({"ROWS": rows, "COLUMNS": columns, "DEPTH": 32}, num_warps=warps, num_stages=2)
    for rows, columns, warps in ((32, 32, 4), (64, 64, 4), (128, 64, 8))
]
_KEY = ["count_class", "width", "PRECISION"]
# A wider embedding takes several programs, each of which computes the similarities again.
WIDEST_GRADIENT_TILE = 128
# Finite, so that a row with nothing to compare gives no NaN.
_FLOOR = tl.constexpr(-1e30)


@triton.jit
def _compare(
    unit: tl.tensor,
    labels: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    count: tl.tensor,
    width: tl.tensor,
    scale: tl.tensor,
    DEPTH: tl.constexpr,
    PRECISION: tl.constexpr,
) -> tl.tuple:
    """A tile of similarities, which of its pairs count at all, and which are positives."""
    similarity = tl.zeros((rows.shape[0], columns.shape[0]), tl.float32)
    for first in range(0, width, DEPTH):
        inner = first + tl.arange(0, DEPTH)
        anchors = load_tile(unit, rows, inner, count, width)
        others = load_tile(unit, columns, inner, count, width)
        similarity = tl.dot(anchors, tl.trans(others), similarity, input_precision=PRECISION)
    counted = (rows[:, None] != columns[None, :]) & (rows < count)[:, None]
    counted &= (columns < count)[None, :]
    mine = tl.load(labels + rows, rows < count, other=0)
    theirs = tl.load(labels + columns, columns < count, other=0)
    positive = counted & (mine[:, None] == theirs[None, :])
    return tl.where(counted, similarity * scale, _FLOOR), counted, positive


@autotune(CONFIGS, key=_KEY)
@triton.jit(do_not_specialize=["count", "count_class"])
def forward_kernel(
    unit: tl.tensor,
    labels: tl.tensor,
    losses: tl.tensor,
    normalisers: tl.tensor,
    positives: tl.tensor,
    count: tl.tensor,
    count_class: tl.tensor,
    width: tl.tensor,
    scale: tl.tensor,
    PRECISION: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """For each anchor: its loss, its log-sum-exp, and its number of positives."""
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    peak = tl.full((ROWS,), _FLOOR, tl.float32)
    mass = tl.zeros((ROWS,), tl.float32)
    attraction = tl.zeros((ROWS,), tl.float32)
    found = tl.zeros((ROWS,), tl.float32)
    for first in range(0, count, COLUMNS):
        columns = first + tl.arange(0, COLUMNS)
        similarity, _, positive = _compare(
            unit, labels, rows, columns, count, width, scale, DEPTH, PRECISION
        )
        new_peak = tl.maximum(peak, tl.max(similarity, 1))
        mass = mass * tl.exp(peak - new_peak) + tl.sum(tl.exp(similarity - new_peak[:, None]), 1)
        peak = new_peak
        attraction += tl.sum(tl.where(positive, similarity, 0), 1)
        found += tl.sum(positive.to(tl.float32), 1)
    normaliser = peak + tl.log(mass)
    loss = tl.where(found > 0, normaliser - attraction / tl.maximum(found, 1), 0)
    tl.store(losses + rows, loss, rows < count)
    tl.store(normalisers + rows, normaliser, rows < count)
    tl.store(positives + rows, found, rows < count)


@triton.jit
def _anchor_terms(
    upstream: tl.tensor,
    normalisers: tl.tensor,
    positives: tl.tensor,
    at: tl.tensor,
    count: tl.tensor,
) -> tl.tuple:
    """Each anchor's weight on its softmax, its weight on one positive, and its log-sum-exp."""
    found = tl.load(positives + at, at < count, other=0)
    weight = tl.where(found > 0, tl.load(upstream + at, at < count, other=0), 0)
    return weight, weight / tl.maximum(found, 1), tl.load(normalisers + at, at < count, other=0)


@autotune(CONFIGS, key=_KEY)
@triton.jit(do_not_specialize=["count", "count_class"])
def backward_kernel(
    unit: tl.tensor,
    labels: tl.tensor,
    upstream: tl.tensor,
    normalisers: tl.tensor,
    positives: tl.tensor,
    gradient: tl.tensor,
    count: tl.tensor,
    count_class: tl.tensor,
    width: tl.tensor,
    scale: tl.tensor,
    PRECISION: tl.constexpr,
    SLICE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """Similarity is symmetric, so one tile gives a row's pull as anchor and as neighbour."""
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    part = tl.program_id(1) * SLICE + tl.arange(0, SLICE)
    weight, share, normaliser = _anchor_terms(upstream, normalisers, positives, rows, count)
    total = tl.zeros((ROWS, SLICE), tl.float32)
    for first in range(0, count, COLUMNS):
        columns = first + tl.arange(0, COLUMNS)
        similarity, counted, positive = _compare(
            unit, labels, rows, columns, count, width, scale, DEPTH, PRECISION
        )
        their_weight, their_share, their_normaliser = _anchor_terms(
            upstream, normalisers, positives, columns, count
        )
        pull = weight[:, None] * tl.exp(similarity - normaliser[:, None])
        pull += their_weight[None, :] * tl.exp(similarity - their_normaliser[None, :])
        pull -= tl.where(positive, share[:, None] + their_share[None, :], 0)
        others = load_tile(unit, columns, part, count, width)
        total = tl.dot(tl.where(counted, pull, 0), others, total, input_precision=PRECISION)
    store_tile(gradient, rows, part, count, width, total * scale, False)


def _launch(
    kernel: Any, unit: Tensor, tensors: list[Tensor], scale: float, precision: str, **tile: int
) -> None:
    count, width = unit.shape

    def grid(found: dict[str, int]) -> tuple[int, int]:
        return -(-count // found["ROWS"]), -(-width // tile.get("SLICE", width))

    with torch.cuda.device_of(unit):
        kernel[grid](
            *(tensor.contiguous() for tensor in (unit, *tensors)),
            count,
            size_class(count),
            width,
            scale,
            PRECISION=precision,
            **tile,
        )


@torch.library.custom_op("moodstream::supcon", mutates_args=())
def _forward(
    unit: Tensor, labels: Tensor, scale: float, precision: str
) -> tuple[Tensor, Tensor, Tensor]:
    outputs = _empty_outputs(unit)
    _launch(forward_kernel, unit, [labels, *outputs], scale, precision)
    return outputs


def _empty_outputs(unit: Tensor, *_: object) -> tuple[Tensor, Tensor, Tensor]:
    count = unit.shape[0]
    return unit.new_empty(count), unit.new_empty(count), unit.new_empty(count)


@torch.library.custom_op("moodstream::supcon_backward", mutates_args=())
def _backward(unit: Tensor, terms: list[Tensor], scale: float, precision: str) -> Tensor:
    gradient = _empty_gradient(unit)
    part = min(max(triton.next_power_of_2(unit.shape[1]), 16), WIDEST_GRADIENT_TILE)
    _launch(backward_kernel, unit, [*terms, gradient], scale, precision, SLICE=part)
    return gradient


def _empty_gradient(unit: Tensor, *_: object) -> Tensor:
    return unit.new_empty(unit.shape)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    unit, labels, *ctx.options = inputs
    ctx.mark_non_differentiable(*output[1:])
    ctx.save_for_backward(unit, labels, *output[1:])


def _differentiate(ctx: Any, upstream: Tensor, *_: Tensor) -> tuple[Tensor, None, None, None]:
    unit, labels, normalisers, positives = ctx.saved_tensors
    gradient = _backward(unit, [labels, upstream, normalisers, positives], *ctx.options)
    return gradient, None, None, None


_forward.register_fake(_empty_outputs)
_backward.register_fake(_empty_gradient)
_forward.register_autograd(_differentiate, setup_context=_remember)


def supcon_triton(embeddings: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """As `supcon_reference`, in fp32."""
    if embeddings.dim() != 2 or labels.shape != embeddings.shape[:1]:
        raise ValueError(
            f"expected embeddings [N, D] with labels [N], not {list(embeddings.shape)} "
            f"with {list(labels.shape)}"
        )
    unit = functional.normalize(embeddings.float(), dim=1)
    losses, _, positives = _forward(unit, labels, 1 / temperature, dot_precision(embeddings.dtype))
    return losses.sum() / (positives > 0).sum().clamp(min=1)
