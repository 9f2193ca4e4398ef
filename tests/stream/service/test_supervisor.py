from moodstream.stream.service.supervisor import share_out
from moodstream.stream.settings import WorkerSettings


def column(shares, name):
    return [share.get(name) for share in shares]


def test_workers_are_spread_over_the_visible_gpus_the_cores_and_ports(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    settings = WorkerSettings(processes=3, sasl_username="u", sasl_password="secret")
    shares = share_out(settings, gpus=2, cores=8)
    assert column(shares, "CUDA_VISIBLE_DEVICES") == ["4", "6", "4"]
    assert column(shares, "MOODSTREAM_THREADS") == ["2", "3", "3"]
    assert column(shares, "MOODSTREAM_HTTP") == [f"127.0.0.1:{9464 + at}" for at in range(3)]
    assert column(shares, "MOODSTREAM_SASL_PASSWORD") == ["secret"] * 3


def test_a_chosen_device_is_kept():
    shares = share_out(WorkerSettings(processes=2, device="cuda:1"), gpus=2, cores=1)
    assert column(shares, "CUDA_VISIBLE_DEVICES") == [None, None]
    assert column(shares, "MOODSTREAM_DEVICE") == ["cuda:1"] * 2
