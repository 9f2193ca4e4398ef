"""With a simulated driver and cards."""

from contextlib import contextmanager, nullcontext

import numpy as np
import pytest
import torch

from benchmarks.gpu_cases import CAPTURE_FAILED, graph_use
from moodstream.models.runtime import choice, device
from moodstream.models.runtime.device import choose_device
from moodstream.models.runtime.graphs import Graphs

WHEEL = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"]
VOLTA, TURING, ADA, FUTURE = (7, 0), (7, 5), (8, 9), (13, 0)


@pytest.fixture
def install(monkeypatch):
    def install(cards, targets=WHEEL, cuda="13.0", driver_fits=True):
        # With an old driver, PyTorch still counts the cards, through NVML.
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards) if cuda else 0)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: all((cards, cuda, driver_fits)))
        monkeypatch.setattr(torch.cuda, "get_device_capability", cards.__getitem__)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Card")
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: targets)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        for module in (choice, device):
            monkeypatch.setattr(module, "gpu_count", lambda: len(cards))

    return install


@pytest.mark.parametrize(
    ("cards", "targets", "chosen"),
    [
        ([], WHEEL, "cpu"),
        ([TURING], WHEEL, "cuda"),
        ([ADA], WHEEL, "cuda"),
        ([VOLTA, ADA], WHEEL, "cuda:1"),
        ([VOLTA], ["sm_60", "sm_70", "sm_90a"], "cuda"),
        ([FUTURE], [*WHEEL, "compute_120"], "cuda"),
    ],
)
def test_auto_takes_the_first_card_that_can_run(install, caplog, cards, targets, chosen):
    install(cards, targets)
    assert (str(choose_device("auto")), caplog.text) == (chosen, "")


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        ({"cards": [VOLTA]}, "no code for the Card .sm_70., only for sm_75"),
        ({"cards": [FUTURE]}, "no code for the Card .sm_130."),
        ({"cards": [ADA], "driver_fits": False}, "driver: it needs one for CUDA 13.0"),
        ({"cards": [ADA], "cuda": None}, "built without CUDA"),
    ],
)
def test_a_card_that_cannot_run_is_passed_over_with_the_cause(install, caplog, machine, cause):
    install(**machine)
    with pytest.raises(ValueError, match=cause) as refusal:
        choose_device("cuda")
    assert choice.takes_a_build("auto", "auto")
    assert str(refusal.value).partition(", but ")[2] in caplog.text


def test_a_failed_capture_is_logged_once_and_not_timed_as_a_graph(monkeypatch, caplog):
    @contextmanager
    def broken_capture(*_, **__):
        try:
            raise RuntimeError("operation not permitted when stream is capturing")
            yield
        finally:
            raise RuntimeError("operation failed due to a previous error during capture")

    for name in ("device", "stream", "current_stream", "CUDAGraph", "graph_pool_handle"):
        monkeypatch.setattr(torch.cuda, name, nullcontext)
    monkeypatch.setattr(torch.cuda, "graph", broken_capture)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)

    def doubled(values):
        return {"values": 2 * values}

    graphs = Graphs(torch.device("cpu"))
    found = [graphs.run(doubled, {"values": np.ones(count)})["values"].tolist() for count in (1, 2)]
    assert found == [[2], [2, 2]]
    assert caplog.text.count("not permitted when stream is capturing") == 1
    assert graph_use(graphs) == f"{CAPTURE_FAILED} (captured: none)"
