import pytest
import torch

from moodstream.kernels.supcon import supcon, supcon_reference

kernels = pytest.importorskip("moodstream.kernels.supcon_triton")


def labels_for(count, classes, device):
    """Not contiguous, and with one class that appears once."""
    drawn = torch.randint(classes, (2 * count,), generator=torch.Generator().manual_seed(0))
    drawn[0] = -1
    return drawn.to(device)[::2]


def bound(function, labels, temperature=0.07):
    return lambda embeddings: function(embeddings, labels, temperature)


@pytest.mark.parametrize("temperature", [0.01, 0.5])
@pytest.mark.parametrize(("count", "width"), [(7, 3), (45, 37), (33, 131)])
def test_values_and_gradients_match_float64(
    strided, assert_matches, device, count, width, temperature, dtype
):
    labels = labels_for(count, 3, device)
    ours, exact = (bound(f, labels, temperature) for f in (kernels.supcon_triton, supcon_reference))
    # A GPU rounds 16-bit inputs' unit vectors to tf32, and the temperature magnifies that.
    coarse = dtype != torch.float32 and temperature < 0.1
    embeddings = [strided(count, width, dtype=dtype)]
    assert_matches(ours, exact, embeddings, torch.bfloat16 if coarse else dtype)


@pytest.mark.parametrize("function", [supcon, kernels.supcon_triton], ids=["chosen", "triton"])
def test_it_equals_pytorch_metric_learning(strided, assert_matches, device, function):
    losses = pytest.importorskip("pytorch_metric_learning.losses")
    labels = labels_for(50, 4, device)
    assert_matches(
        bound(function, labels),
        lambda embeddings: losses.SupConLoss(temperature=0.07)(embeddings, labels),
        [strided(50, 20)],
        torch.float32,
    )


def test_every_config_is_right(strided, assert_matches, use_configs, device):
    labels = labels_for(131, 5, device)
    ours, exact = bound(kernels.supcon_triton, labels), bound(supcon_reference, labels)
    for config in kernels.CONFIGS:
        use_configs([config])
        assert_matches(ours, exact, [strided(131, 35)], torch.float32)


@pytest.mark.parametrize("labels", [[0], [0, 1, 2]])
def test_without_any_positive_the_loss_and_its_gradient_are_zero(strided, device, labels):
    embeddings = strided(len(labels), 4)
    loss = kernels.supcon_triton(embeddings, torch.tensor(labels, device=device), 0.01)
    loss.backward()
    assert loss == 0
    assert not embeddings.grad.any()


def test_equal_and_opposite_embeddings_are_stable_when_cold(device):
    embeddings = torch.tensor([[1.0, 0], [1, 0], [-1, 0], [-1, 0], [0, 0]], device=device)
    labels = torch.tensor([0, 1, 0, 1, 1], device=device)
    loss = kernels.supcon_triton(embeddings.requires_grad_(), labels, 0.01)
    assert loss.item() == pytest.approx(supcon_reference(embeddings, labels, 0.01).item())
    assert torch.autograd.grad(loss, embeddings)[0].isfinite().all()


def test_under_autocast_the_loss_is_fp32(strided, assert_matches, device):
    labels, half = labels_for(21, 3, device), torch.bfloat16
    mixed = torch.autocast(device, half)(bound(kernels.supcon_triton, labels))
    found = assert_matches(
        mixed, bound(supcon_reference, labels), [strided(21, 9, dtype=half)], half
    )
    assert found.dtype == torch.float32


def test_it_compiles_into_one_graph_for_any_count(strided, assert_matches, device):
    backend = "inductor" if device == "cuda" else "aot_eager"
    compiled = torch.compile(kernels.supcon_triton, fullgraph=True, backend=backend)
    for count in (9, 14):
        labels = labels_for(count, 2, device)
        exact = bound(supcon_reference, labels)
        assert_matches(bound(compiled, labels), exact, [strided(count, 5)], torch.float32)


def test_it_tunes_itself_and_replays_in_a_cuda_graph(replayed, strided, device, use_configs):
    use_configs(kernels.CONFIGS)
    embeddings, labels = strided(200, 64), labels_for(200, 4, device)

    def step(function=kernels.supcon_triton):
        loss = function(embeddings, labels, 0.07)
        return loss.detach(), *torch.autograd.grad(loss, embeddings)

    found = replayed(step, embeddings)
    torch.testing.assert_close(found, list(step(supcon_reference)), atol=1e-4, rtol=1e-3)


def test_labels_of_another_length_are_refused(strided, device):
    with pytest.raises(ValueError, match=r"labels \[N\]"):
        kernels.supcon_triton(strided(4, 3), labels_for(3, 2, device), 0.07)
