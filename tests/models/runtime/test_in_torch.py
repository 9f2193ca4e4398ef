"""Needs only torch and transformers. With a GPU it tests real CUDA graphs."""

import numpy as np
import pytest
import torch

from benchmarks.untrained import VOCABULARY, untrained_stages
from moodstream.models.runtime.graphs import Graphs
from moodstream.models.runtime.in_torch import TorchRuntime
from moodstream.models.runtime.interface import Row

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
WINDOW = 40


class Watched:
    """Notes each shape that needs a graph. Without a GPU, the function is simply called."""

    def __init__(self):
        self.shapes, self.room = set(), 1000
        self.real = Graphs(DEVICE) if DEVICE.type == "cuda" else None

    def run(self, function, *arrays):
        if max(len(a) for a in arrays if a is not None) > self.room:
            raise torch.OutOfMemoryError
        self.shapes.add(tuple(None if a is None else a.shape for a in arrays))
        if self.real:
            return self.real.run(function, *arrays)
        return function(*(None if a is None else torch.from_numpy(a) for a in arrays))

    def clear(self):
        if self.real:
            self.real.clear()


def scored(network, size, together=True):
    rng = np.random.default_rng(0)
    frames = list(rng.integers(256, size=(5, size, size, 3), dtype=np.uint8))
    windows = [rng.integers(1, VOCABULARY, n).tolist() for n in rng.integers(2, WINDOW + 1, 30)]
    pictures = network.see(frames) if together else [network.see([f])[0] for f in frames]
    rows = [Row(w, pictures[at % 5] if at % 3 else None) for at, w in enumerate(windows)]
    rows.insert(7, Row([], pictures[0]))
    return network.logits(rows) if together else np.concatenate([network.logits([r]) for r in rows])


@pytest.fixture(scope="module")
def expected():
    stages, size = untrained_stages(torch.float32, toy=True)
    return scored(TorchRuntime(stages, torch.device("cpu")), size, together=False)


@pytest.mark.parametrize(
    ("dtype", "error"), [(torch.float32, 2e-3), (torch.bfloat16, 5e-2)], ids=str
)
def test_buckets_give_each_row_its_own_result_and_need_no_new_graph(expected, dtype, error):
    (stages, size), graphs = untrained_stages(dtype, toy=True), Watched()
    network = TorchRuntime(stages, DEVICE, graphs)
    network.warm_up(WINDOW, size)
    warmed = set(graphs.shapes)
    np.testing.assert_allclose(scored(network, size), expected, atol=error)
    assert graphs.shapes == warmed


def test_out_of_memory_makes_batches_smaller(expected):
    (stages, size), graphs = untrained_stages(torch.float32, toy=True), Watched()
    network, graphs.room = TorchRuntime(stages, DEVICE, graphs), 3
    np.testing.assert_allclose(scored(network, size), expected, atol=2e-3)
    graphs.room = 0
    with pytest.raises(torch.OutOfMemoryError):
        scored(network, size)


@pytest.mark.skipif(DEVICE.type != "cuda", reason="CUDA graphs need a GPU")
def test_the_shipped_architecture_is_captured_and_not_run_eagerly():
    (stages, size), graphs = untrained_stages(torch.bfloat16, toy=True), Graphs(DEVICE)
    scored(TorchRuntime(stages, DEVICE, graphs), size)
    assert graphs.uncaptured == set()
