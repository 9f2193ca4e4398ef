"""What `benchmarks.gpu` times. Times are by the wall clock, so they include launching."""

import gc
import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

import moodstream
from benchmarks.untrained import VOCABULARY, untrained_network
from moodstream.errors import StartupError
from moodstream.kernels.lmf import lmf_reference
from moodstream.kernels.lmf_triton import lmf_triton
from moodstream.kernels.supcon import supcon_reference
from moodstream.kernels.supcon_triton import supcon_triton
from moodstream.models.post.rows import Row
from moodstream.models.runtime.device import choose_device
from moodstream.models.runtime.graphs import Graphs
from moodstream.models.runtime.in_torch import TorchRuntime

Timing = tuple[float, float, float, float]  # three quantiles in ms, and the peak MB
Ways = Iterator[tuple[str, Timing]]
SAMPLES = 15
SAMPLE_SECONDS = 0.02
CAPTURE_FAILED = "CAPTURE FAILED, so partly or wholly eager"


def graph_use(graphs: Graphs | None) -> str:
    """What really ran. Ask after the run."""
    if graphs is None:
        return "no graphs"
    captured = ", ".join(graphs.shapes) or "none"
    return f"{CAPTURE_FAILED if graphs.uncaptured else 'CUDA graphs'} (captured: {captured})"


def _graph_pool_bytes() -> int:
    """What graphs keep for their replays. It counts as free, though nothing else may use it."""
    pools = (found for found in torch.cuda.memory_snapshot() if any(found["segment_pool_id"]))
    return sum(pool["total_size"] - pool["allocated_size"] for pool in pools)


class Cases:
    def __init__(self, toy: bool) -> None:
        self._toy, self._device = toy, choose_device("cpu" if toy else "cuda")

    def all(self) -> Iterator[tuple[str, Ways]]:
        for name, sizes in (("MOSI", (64, 4, 16)), ("MOSEI", (64, 16, 32))):
            for backward in (False, True):
                title = f"LMF, {name} sizes, forward{' and backward' * backward}"
                yield title, self._lmf(sizes, backward)
        yield "SupCon, N = 8,192, forward and backward", self._supcon(8192, with_eager=True)
        yield "SupCon, N = 65,536, forward and backward", self._supcon(65536, with_eager=False)
        yield "MLFC with every head, 256 text posts", self._serving(256, pictured=False)
        yield "MLFC, 64 posts with an image", self._serving(64, pictured=True)
        yield "MLFC, 64 posts with words in an image", self._serving(64, pictured=True, windows=2)
        yield "MLFC with every head, a training step on 64 posts", self._training(64)
        yield "The worker's path", self._worker()
        yield "A clip of 4 s, from its file to its result", self._clip()

    def _lmf(self, sizes: tuple[int, ...], backward: bool) -> Ways:
        batch, rank, out = (4, 2, 8) if self._toy else (128, 4, 128)
        new = partial(torch.randn, device=self._device, requires_grad=backward)
        features, factors = [new(batch, s) for s in sizes], [new(rank, s + 1, out) for s in sizes]
        weights, bias, upstream = new(rank), new(out), new(batch, out).detach()

        def step(function: Callable[..., Any]) -> None:
            fused = function(features, factors, weights, bias)
            if backward:
                torch.autograd.grad(fused, [*features, *factors, weights, bias], upstream)

        torch.compiler.reset()
        compiled = torch.compile(lmf_reference, backend="eager" if self._toy else "inductor")
        ways = {"eager": lmf_reference, "torch.compile": compiled, "Triton": lmf_triton}
        for way, function in ways.items():
            yield way, self._time(partial(step, function))

    def _supcon(self, count: int, *, with_eager: bool) -> Ways:
        count = 20 if self._toy else count
        embeddings = torch.randn(count, 128, device=self._device, requires_grad=True)
        labels = torch.randint(3, (count,), device=self._device)

        def step(function: Callable[..., Any]) -> None:
            torch.autograd.grad(function(embeddings, labels, 0.07), embeddings)

        if with_eager:
            yield "eager", self._time(partial(step, supcon_reference))
        yield "Triton", self._time(partial(step, supcon_triton))

    def _serving(self, count: int, *, pictured: bool, windows: int = 1) -> Ways:
        """A picture's words are one more window. Reading them is the CPU's work, and left out."""
        rng = np.random.default_rng(0)
        lengths = rng.normal(28, 8, count * windows).clip(4, 64).astype(int)  # as real tweets
        texts: list[Any] = [rng.integers(1, VOCABULARY, length).tolist() for length in lengths]

        def step(runtime: TorchRuntime, frames: list[np.ndarray]) -> None:
            pictures = list(runtime.see(frames)) if pictured else [None] * count
            runtime.run(list(map(Row, texts, pictures * windows)))

        def timed(dtype: torch.dtype, graphs: Graphs | None) -> Timing:
            network, size = untrained_network(dtype, toy=self._toy)
            frames = list(rng.integers(256, size=(count, size, size, 3), dtype=np.uint8))
            return self._time(partial(step, TorchRuntime(network, self._device, graphs), frames))

        yield "eager fp32", timed(torch.float32, None)
        graphs = None if self._toy else Graphs(self._device)
        timing = timed(torch.bfloat16, graphs)
        yield f"bf16, {graph_use(graphs)}", timing

    def _training(self, count: int) -> Ways:
        tokens = torch.randint(1, VOCABULARY, (count, 32), device=self._device)
        labels = torch.randint(3, (count,), device=self._device)

        def timed(dtype: torch.dtype, supcon: Callable[..., torch.Tensor]) -> Timing:
            network = untrained_network(dtype, toy=self._toy)[0].to(self._device).train()
            optimizer = torch.optim.AdamW(network.parameters(), fused=True)

            def step() -> None:
                outputs = network(tokens, tokens > 0)
                loss = supcon(outputs.pop("representation"), labels, 0.07)
                loss += functional.cross_entropy(outputs.pop("sentiment"), labels)
                (loss + sum(logits.square().mean() for logits in outputs.values())).backward()
                optimizer.step()
                optimizer.zero_grad()

            return self._time(step)

        yield "eager fp32", timed(torch.float32, supcon_reference)
        yield "bf16, Triton", timed(torch.bfloat16, supcon_triton)

    def _clip(self) -> Ways:
        """Untrained weights would transcribe nonsense, for longer, so this needs the real ones."""
        try:
            from benchmarks.gpu_worker import score_whole

            clip = Path(moodstream.__file__).with_name("samples") / "review.mp4"
            with moodstream.load(device=self._device.type) as analyzer:
                posts = [{"video": {"path": str(clip)}}]
                timing = self._time(partial(score_whole, analyzer, posts))
            yield "the shipped models", (*timing[:3], 0)
        except (ModuleNotFoundError, StartupError) as error:
            yield f"NOT RUN: {error}", (np.nan, np.nan, np.nan, 0)

    def _worker(self) -> Ways:
        """Its memory is another process's, so it shows none."""
        try:
            from benchmarks.gpu_worker import new_posts, scoring

            with scoring(self._device.type, self._toy) as score:
                for count, kind in ((2048, "text posts"), (8, "screenshots, read on the CPU")):
                    count, seconds = 2 if self._toy else count, []
                    for seed in range(2 if self._toy else SAMPLES):
                        posts = new_posts(count, kind != "text posts", random.Random(seed))
                        started = time.perf_counter()
                        score(posts)
                        seconds.append(time.perf_counter() - started)
                    low, median, high = 1000 * np.percentile(seconds[1:], [20, 50, 80])
                    yield f"{count:,} {kind}", (low, median, high, 0)
        except ModuleNotFoundError as error:
            yield f"NOT RUN, for want of {error.name}", (np.nan, np.nan, np.nan, 0)

    def _time(self, step: Callable[[], None]) -> Timing:
        def seconds(repeats: int) -> float:
            started = time.perf_counter()
            for _ in range(repeats):
                step()
            if not self._toy:
                torch.cuda.synchronize()
            return (time.perf_counter() - started) / repeats

        if not self._toy:
            gc.collect()
            torch.cuda.empty_cache()  # frees the pools of the cases before
        first = seconds(1) * 1000  # tunes, compiles and captures
        if self._toy:
            return first, first, first, 0
        repeats = max(int(SAMPLE_SECONDS / seconds(3)), 1)
        torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated()
        samples = [1000 * seconds(repeats) for _ in range(SAMPLES)]
        low, median, high = np.percentile(samples, [20, 50, 80])
        peak = torch.cuda.max_memory_allocated() - held + _graph_pool_bytes()
        return low, median, high, peak / 2**20
