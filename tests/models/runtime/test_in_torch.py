"""Needs only torch and transformers. With a GPU it tests real CUDA graphs."""

import numpy as np
import pytest
import torch

from benchmarks.untrained import VOCABULARY, untrained_network
from moodstream.models.post.rows import Row
from moodstream.models.runtime.device import choose_device
from moodstream.models.runtime.graphs import Graphs
from moodstream.models.runtime.in_torch import TorchRuntime

DEVICE = choose_device("cuda" if torch.cuda.is_available() else "cpu")
WINDOW = 40


class Watched:
    """Notes each shape that needs a graph. Without a GPU, the function is simply called."""

    def __init__(self):
        self.shapes, self.room = set(), 1000
        self.real = Graphs(DEVICE) if DEVICE.type == "cuda" else None

    def run(self, function, arrays):
        if max(map(len, arrays.values())) > self.room:
            raise torch.OutOfMemoryError
        self.shapes.add(tuple((name, array.shape) for name, array in arrays.items()))
        if self.real:
            return self.real.run(function, arrays)
        return function(**{name: torch.from_numpy(array) for name, array in arrays.items()})

    def clear(self):
        if self.real:
            self.real.clear()


def scored(runtime, size, together=True):
    rng = np.random.default_rng(0)
    frames = list(rng.integers(256, size=(5, size, size, 3), dtype=np.uint8))
    windows = [rng.integers(1, VOCABULARY, n).tolist() for n in rng.integers(2, WINDOW + 1, 30)]
    pictures = runtime.see(frames) if together else [runtime.see([f])[0] for f in frames]
    rows = [Row(w, pictures[at % 5] if at % 3 else None) for at, w in enumerate(windows)]
    rows.insert(7, Row([], pictures[0]))
    found = runtime.run(rows) if together else [runtime.run([row])[0] for row in rows]
    assert ["emotions" in outputs for outputs in found] == [bool(row.window) for row in rows]
    for row, outputs in zip(rows, found, strict=True):
        del outputs["representation"]
        if row.window:
            outputs["targets"] = outputs["targets"][: len(row.window)].ravel()
    return np.concatenate([values for outputs in found for values in outputs.values()])


@pytest.fixture(scope="module")
def expected():
    network, size = untrained_network(torch.float32, toy=True)
    return scored(TorchRuntime(network, torch.device("cpu")), size, together=False)


@pytest.mark.parametrize(
    ("dtype", "error"), [(torch.float32, 2e-3), (torch.bfloat16, 5e-2)], ids=str
)
def test_buckets_give_each_row_its_own_result_and_need_no_new_graph(expected, dtype, error):
    (network, size), graphs = untrained_network(dtype, toy=True), Watched()
    runtime = TorchRuntime(network, DEVICE, graphs)
    runtime.warm_up(WINDOW, size)
    warmed = set(graphs.shapes)
    np.testing.assert_allclose(scored(runtime, size), expected, atol=error)
    assert graphs.shapes == warmed


def test_out_of_memory_makes_batches_smaller(expected):
    (network, size), graphs = untrained_network(torch.float32, toy=True), Watched()
    runtime, graphs.room = TorchRuntime(network, DEVICE, graphs), 3
    np.testing.assert_allclose(scored(runtime, size), expected, atol=2e-3)
    graphs.room = 0
    with pytest.raises(torch.OutOfMemoryError):
        scored(runtime, size)


@pytest.mark.skipif(DEVICE.type != "cuda", reason="CUDA graphs need a GPU")
def test_the_shipped_architecture_is_captured_and_not_run_eagerly():
    (network, size), graphs = untrained_network(torch.bfloat16, toy=True), Graphs(DEVICE)
    scored(TorchRuntime(network, DEVICE, graphs), size)
    assert graphs.uncaptured == set()


def test_a_card_neither_plans_attention_for_each_shape_nor_rounds_fp32():
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert not torch.backends.cudnn.allow_tf32
