"""These tests need only torch, Triton and pytest. Without CUDA they use Triton's interpreter."""

import pytest
import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# Relative to the largest value. 16-bit inputs are exact, so this is the output's own rounding.
TOLERANCES = {torch.float32: 1e-4, torch.float16: 4e-3, torch.bfloat16: 2e-2}


@pytest.fixture(params=TOLERANCES, ids=str)
def dtype(request):
    return request.param


@pytest.fixture
def device():
    return DEVICE


@pytest.fixture
def strided():
    """Seeded leaves that are not contiguous."""
    generator = torch.Generator().manual_seed(0)

    def make(*shape, dtype=torch.float32, scale=1):
        wide = torch.randn(*shape[:-1], 2 * shape[-1], generator=generator) * scale
        return wide.to(DEVICE, dtype)[..., ::2].requires_grad_()

    return make


@pytest.fixture
def assert_matches():
    """Compares the values and the gradients of `tested` with those of `exact` in float64."""

    def check(tested, exact, inputs, dtype):
        doubles = [tensor.detach().double().requires_grad_() for tensor in inputs]
        found, expected = tested(*inputs), exact(*doubles)
        upstream = torch.linspace(1, -1, found.numel(), device=DEVICE).view(found.shape).to(found)
        pairs = zip(
            (found, *torch.autograd.grad(found, inputs, upstream)),
            (expected, *torch.autograd.grad(expected, doubles, upstream.double())),
            strict=True,
        )
        for ours, truth in pairs:
            largest = truth.abs().max().item() if truth.numel() else 0
            allowed = TOLERANCES[dtype] * max(largest, 1e-3)
            torch.testing.assert_close(ours.double(), truth, atol=allowed, rtol=0)
        return found

    return check


@pytest.fixture(autouse=True)
def use_configs(request, monkeypatch):
    """Sets the autotuner's choices. By default it has one, since each costs a compilation."""

    def use(configs):
        for kernel in (module.forward_kernel, module.backward_kernel):
            monkeypatch.setattr(kernel, "configs", configs)

    if module := getattr(request.module, "kernels", None):
        use(module.CONFIGS[:1])
    return use


@pytest.fixture
def replayed():
    """Captures `step` in a CUDA graph, changes `given`, and returns what a replay computes."""
    if DEVICE != "cuda":
        pytest.skip("CUDA graphs need a GPU")

    def replay(step, given):
        side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            step()  # tunes the kernels, which cannot happen during a capture
        torch.cuda.synchronize()
        with torch.cuda.graph(graph, stream=side):
            outputs = step()
        with torch.no_grad():
            given.add_(0.5)
        graph.replay()
        graph.replay()
        return [output.detach().clone() for output in outputs]

    return replay
