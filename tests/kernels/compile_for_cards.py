"""Builds a cubin of every kernel and config for one card, with no GPU, and prints their sizes.

A program of its own, since Triton cannot compile in a process where it interprets. The real ops
are called, so Triton specialises the kernels on their arguments just as it would on a GPU.
"""

import json
import sys
from functools import partial
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from moodstream.kernels import lmf_triton, supcon_triton


def compile_only(kernel, *arguments, grid, warmup, **constants):
    for config in kernel.configs:
        built = kernel.fn.run(
            *arguments, grid=grid, warmup=True, **constants, **config.all_kwargs()
        )
        name = f"{kernel.fn.__module__}.{kernel.fn.__name__} {constants} {config}"
        print(json.dumps([name, len(built.asm["cubin"]), built.metadata.shared]), flush=True)


def leaf(*shape, dtype):
    return torch.zeros(shape, dtype=dtype, requires_grad=True)


def fuse(sizes, rank, out, dtype):
    new = partial(leaf, dtype=dtype)
    features, factors = [new(8, size) for size in sizes], [new(rank, s + 1, out) for s in sizes]
    lmf_triton.lmf_triton(features, factors, new(rank), new(out)).sum().backward()


def contrast(width, dtype):
    supcon_triton.supcon_triton(leaf(8, width, dtype=dtype), torch.arange(8), 0.07).backward()


if __name__ == "__main__":
    card = SimpleNamespace(
        get_current_target=lambda: GPUTarget("cuda", int(sys.argv[1]), 32),
        get_current_device=lambda: 0,
        get_current_stream=lambda _: 0,
    )
    triton.runtime.driver.set_active(card)
    for module in (lmf_triton, supcon_triton):
        for kernel in (module.forward_kernel, module.backward_kernel):
            kernel.run = partial(compile_only, kernel)
    # Each kernel's heaviest case, and one in 16 bits with the sizes of 1 that become constants.
    fuse((64, 16, 32, 4), 4, 128, torch.float32)
    fuse((1, 5), 1, 1, torch.bfloat16)
    contrast(256, torch.float32)
    contrast(1, torch.float16)
