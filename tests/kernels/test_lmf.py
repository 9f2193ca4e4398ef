import random
from functools import reduce

import pytest
import torch

from moodstream.kernels.lmf import lmf, lmf_reference

kernels = pytest.importorskip("moodstream.kernels.lmf_triton")


def flat(function):
    return lambda weights, bias, *pairs: function(pairs[::2], pairs[1::2], weights, bias)


def by_full_tensor(features, factors, rank_weights, bias):
    """The outer product of the features, times the weight tensor that the factors stand for."""

    def outer(a, b):
        return (a[..., :, None] * b[..., None, :]).flatten(-2)

    product = reduce(outer, (torch.cat([f.new_ones(len(f), 1), f], 1) for f in features))
    weight = torch.einsum("r,roi->io", rank_weights, reduce(outer, (f.mT for f in factors)))
    return product @ weight + bias


@pytest.fixture
def inputs(strided):
    def make(batch, sizes, rank, out, dtype=torch.float32):
        tensors = [strided(rank, dtype=dtype), strided(out, dtype=dtype)]
        for size in sizes:
            tensors.append(strided(batch, size, dtype=dtype))
            tensors.append(strided(rank, size + 1, out, dtype=dtype, scale=(size + 1) ** -0.5))
        return tensors

    return make


@pytest.mark.parametrize(
    "shape",
    [(1, (1, 1), 1, 1), (19, (64, 4, 16), 4, 35), (5, (33, 2, 7, 3), 3, 9), (0, (3, 2), 2, 4)],
    ids=str,
)
def test_values_and_gradients_match_float64(inputs, assert_matches, shape, dtype):
    tensors = inputs(*shape, dtype)
    found = assert_matches(flat(kernels.lmf_triton), flat(lmf_reference), tensors, dtype)
    assert found.dtype == dtype


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("function", [lmf, kernels.lmf_triton], ids=["chosen", "triton"])
def test_it_equals_the_full_outer_product(inputs, assert_matches, function, seed):
    rng = random.Random(seed)
    sizes = [rng.randint(1, 9) for _ in range(2 + seed % 3)]
    tensors = inputs(rng.randint(1, 20), sizes, rng.randint(1, 4), rng.randint(1, 40))
    assert_matches(flat(function), flat(by_full_tensor), tensors, torch.float32)


def test_every_config_is_right(inputs, assert_matches, use_configs):
    for config in kernels.CONFIGS:
        use_configs([config])
        tensors = inputs(67, (35, 3), 2, 66)
        assert_matches(flat(kernels.lmf_triton), flat(lmf_reference), tensors, torch.float32)


def test_a_projection_of_zero_still_has_a_gradient(inputs, assert_matches):
    tensors = inputs(4, (3, 5), 2, 6)
    tensors[3].detach().zero_()
    assert_matches(flat(kernels.lmf_triton), flat(lmf_reference), tensors, torch.float32)


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16], ids=str)
def test_under_autocast_it_takes_mixed_inputs(inputs, strided, assert_matches, device, half):
    tensors = inputs(9, (6, 4, 3), 2, 17)
    tensors[2] = strided(9, 6, dtype=half)
    mixed = torch.autocast(device, half)(flat(kernels.lmf_triton))
    assert assert_matches(mixed, flat(lmf_reference), tensors, half).dtype == half


def test_it_compiles_into_one_graph_for_any_batch(inputs, assert_matches, device):
    backend = "inductor" if device == "cuda" else "aot_eager"
    compiled = torch.compile(flat(kernels.lmf_triton), fullgraph=True, backend=backend)
    for batch in (5, 9):
        assert_matches(compiled, flat(lmf_reference), inputs(batch, (6, 3), 2, 7), torch.float32)


def test_it_tunes_itself_and_replays_in_a_cuda_graph(replayed, inputs, use_configs):
    use_configs(kernels.CONFIGS)
    tensors = inputs(33, (64, 4, 16), 4, 128)

    def step(function=kernels.lmf_triton):
        fused = flat(function)(*tensors)
        return fused.detach(), *torch.autograd.grad(fused.square().mean(), tensors)

    found = replayed(step, tensors[2])
    torch.testing.assert_close(found, list(step(lmf_reference)), atol=1e-3, rtol=1e-3)


def test_shapes_that_do_not_fit_are_refused(inputs):
    weights, bias, first, factor, second, _ = inputs(4, (3, 5), 2, 6)
    with pytest.raises(ValueError, match=r"factors \[2, 6, 6\]"):
        kernels.lmf_triton([first, second], [factor, factor], weights, bias)


def test_the_autotuners_trials_leave_nothing_in_the_gradients(
    inputs, assert_matches, use_configs, monkeypatch
):
    use_configs(kernels.CONFIGS[:2])
    for kernel in (kernels.forward_kernel, kernels.backward_kernel):
        # The interpreter has no clock, and the times do not matter here.
        monkeypatch.setitem(vars(kernel), "do_bench", lambda trial, **_: trial() or [1, 1, 1])
        monkeypatch.setattr(kernel, "cache", {})
    tensors = inputs(5, (3, 2), 2, 4)
    assert_matches(flat(kernels.lmf_triton), flat(lmf_reference), tensors, torch.float32)
    assert len(kernels.backward_kernel.configs_timings) == 2
