import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from moodstream.models.backbones.pretrained import ImageBackbone, TextBackbone
from moodstream.models.post.spec import PostSpec
from moodstream.models.store.folder import read_spec
from moodstream.stream.host.post_engine import PostEngine
from moodstream.stream.local.processes import free_port
from moodstream.stream.settings import ScoringSettings
from moodstream.train import whole_run
from moodstream.train.config import TrainingError
from moodstream.train.config_files import load_config
from moodstream.train.trainer import Trainer
from tests.engines import job, labels_of, shares_of

pytestmark = pytest.mark.slow


def train(config_file, *overrides):
    config = load_config(config_file, overrides)
    whole_run.train(config)
    return config.output


def report(output):
    return json.loads((output / "report" / "metrics.json").read_text())


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes longer than training at this size."""
    monkeypatch.setattr("moodstream.train.post.training.plot_predictions", lambda *_: None)
    monkeypatch.setattr("moodstream.train.report.RESAMPLES", 2)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_run_learns_from_both_modalities_and_the_service_agrees(
    config_file, posts, tmp_path, precision
):
    output = train(
        config_file,
        f"precision={precision}",
        "score_test=true",
        f"data.main.test={tmp_path}/posts.jsonl",
    )
    dev, test = report(output)["results"]
    low, high = dev["intervals"]["accuracy"]
    assert 90 < dev["metrics"]["accuracy"] <= high
    assert low <= dev["metrics"]["accuracy"]
    page = (output / "report" / "index.html").read_text()
    pictures = [picture.name for picture in (output / "report").glob("*.png")]
    assert len(pictures) == 3
    assert all(name in page for name in pictures)
    assert not (output / "checkpoint.pt").exists()

    engine = PostEngine(ScoringSettings(post_model=str(output), device="cpu", precision=precision))
    jobs = [job(p["text"], (tmp_path / p["images"][0]["path"]).read_bytes()) for p in posts]
    served = labels_of(engine, *jobs)
    right = sum(label == post["label"] for label, post in zip(served, posts, strict=True))
    assert 100 * right / len(posts) == pytest.approx(test["metrics"]["accuracy"])


@pytest.mark.parametrize("steps", [15, 80], ids=["while frozen", "while tuning"])
def test_an_interrupted_run_resumes_to_the_same_model(
    config_file, tmp_path, monkeypatch, no_report, steps
):
    whole, step, taken = train(config_file, f"output={tmp_path}/whole"), Trainer._step, []

    def interrupt_once(*arguments):
        taken.append(1)
        if len(taken) == steps:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(Trainer, "_step", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        train(config_file, "checkpoint_seconds=0")
    with pytest.raises(TrainingError, match="interrupted run with another config"):
        train(config_file, "seed=1")
    resumed = train(config_file)
    assert len(taken) == 8 * 13 + 1  # no step is lost or repeated
    assert report(resumed)["history"] == report(whole)["history"]
    torch.testing.assert_close(
        *(load_file(folder / "weights.safetensors") for folder in (resumed, whole))
    )


def test_a_second_frozen_run_takes_every_feature_from_the_cache(
    config_file, tmp_path, monkeypatch, no_report
):
    short = ("stages.frozen.epochs=1", "stages.tuned.epochs=0")
    first = train(config_file, *short)
    for backbone in (TextBackbone, ImageBackbone):
        monkeypatch.setattr(backbone, "forward", None)
    second = train(config_file, *short, "seed=1", f"output={tmp_path}/second")
    assert report(second)["history"] != report(first)["history"]
    assert all(name.startswith("own.") for name in load_file(second / "weights.safetensors"))


def test_a_stage_ends_early_when_dev_stops_improving(config_file, no_report):
    output = train(config_file, "stages.frozen.epochs=50", "stages.tuned.epochs=0", "patience=2")
    assert [entry["best"] for entry in report(output)["history"]][-3:] == [True, False, False]


def test_learning_images_leaves_text_as_it_was_and_new_classes_drop_them(
    config_file, posts, write_posts, tmp_path, no_report
):
    def served(folder):
        engine = PostEngine(ScoringSettings(post_model=str(folder), precision="fp32"))
        return engine.ready.reads_images, shares_of(engine, job("good a b"))[0]

    short = ("stages.frozen.epochs=1", "stages.tuned.epochs=0", "model.fusion.text_alone=true")
    text = train(config_file, *short, "model.image=null", f"output={tmp_path}/text")
    both = train(config_file, *short, f"init={text}", f"output={tmp_path}/both")
    assert served(both) == (True, served(text)[1])

    write_posts({"text": post["text"], "label": post["text"].split()[0]} for post in posts)
    other = train(config_file, *short[:2], "model=null", f"init={both}", "labels=[good,bad]")
    reads_images, shares = served(other)
    assert (reads_images, list(shares)) == (False, ["good", "bad"])


def test_the_report_is_of_the_weights_as_they_are_saved(
    config_file, posts, tmp_path, monkeypatch, no_report
):
    """In 4 bits, which move this model a good deal."""
    reported = []
    monkeypatch.setattr(
        "moodstream.train.post.training.plot_predictions", lambda found, *_: reported.append(found)
    )
    test = f"data.main.test={tmp_path}/posts.jsonl"
    tuned = ("stages.frozen.epochs=0", "stages.tuned={epochs: 1, lr: 0.01, text_lr: 0.03}")
    output = train(config_file, *tuned, "change_bits=4", "score_test=true", test)
    assert not all(name.startswith("own.") for name in load_file(output / "weights.safetensors"))
    engine = PostEngine(ScoringSettings(post_model=str(output), precision="fp32"))
    jobs = [job(p["text"], (tmp_path / p["images"][0]["path"]).read_bytes()) for p in posts]
    served = [list(shares.values()) for shares in shares_of(engine, *jobs)]
    # Post by post: a metric jumps when rounding takes one post over a tie or the edge of a bin.
    np.testing.assert_allclose(served, reported[-1].probabilities, atol=2e-4)


def test_a_run_gives_the_same_model_wherever_its_backbones_lie(
    config_file, backbones, tmp_path, no_report
):
    short = ("stages.frozen.epochs=1", "stages.tuned.epochs=0")
    moved = [
        f"model.{part}.name={shutil.copytree(spec['name'], tmp_path / part)}"
        for part, spec in backbones.items()
    ]
    first = train(config_file, *short)
    second = train(config_file, *short, *moved, f"output={tmp_path}/second")
    torch.testing.assert_close(
        *(load_file(folder / "weights.safetensors") for folder in (first, second))
    )


def test_tuning_reports_the_starting_model_on_the_same_posts(
    config_file, posts, tmp_path, no_report, capsys
):
    shared = (
        "stages.frozen.epochs=1",
        "stages.tuned.epochs=0",
        "score_test=true",
        f"data.main.test={tmp_path}/posts.jsonl",
    )
    first = train(config_file, *shared, "stages.frozen.lr=0.002")
    assert "Before and after" not in capsys.readouterr().out
    reordered = sorted({post["label"] for post in posts}, reverse=True)
    second = train(
        config_file,
        *shared,
        "model=null",
        f"init={first}",
        f"labels={reordered}",
        f"output={tmp_path}/second",
    )
    for old, new in zip(report(first)["results"], report(second)["results"], strict=True):
        assert new["before"] == pytest.approx(old["metrics"], abs=1e-4)
        assert new["before"] != new["metrics"]
    assert "Before and after" in capsys.readouterr().out
    assert "Before and after" in (second / "report" / "index.html").read_text()


def test_a_finished_model_is_not_overwritten(config_file, no_report):
    train(config_file, "stages.frozen.epochs=1", "stages.tuned.epochs=0")
    with pytest.raises(TrainingError, match="already holds a model"):
        train(config_file)


def test_a_damaged_image_is_named_before_training(config_file, tmp_path, monkeypatch):
    monkeypatch.setattr(Trainer, "fit", None)
    (tmp_path / "red.png").write_bytes(b"junk")
    with pytest.raises(TrainingError, match=r"posts\.jsonl:\d+: not an image"):
        train(config_file)


def test_a_loss_that_is_not_finite_stops_the_run(config_file):
    with pytest.raises(TrainingError, match="the loss is"):
        train(config_file, "stages.frozen.lr=1e30")


def test_labels_stay_text_in_the_report(config_file, posts, write_posts):
    write_posts(post | {"label": f"$\\{post['text'][0]}<b>$"} for post in posts)
    output = train(config_file, "stages.frozen.epochs=1", "stages.tuned.epochs=0")
    assert read_spec(output, PostSpec).labels == ["$\\b<b>$", "$\\g<b>$"]
    assert "<b>" not in (output / "report" / "index.html").read_text()


def test_two_processes_train_one_model_through_torchrun(config_file, tmp_path):
    torchrun = [
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    done = subprocess.run(
        [sys.executable, "-m", *torchrun, "-m", "train.run", config_file, "batch_size=5"],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Training on 2 x cpu") == 1
    assert report(tmp_path / "run")["results"][0]["metrics"]["accuracy"] > 90


def test_fine_tuning_teaches_the_shipped_model_a_users_jargon(write_posts, tmp_path, no_report):
    meanings = {"zorp": "Positive", "blick": "negative ", "wug": "NEUTRAL"}
    file = write_posts(
        {"text": f"Order {n} is {word}", "label": label}
        for n in range(24)
        for word, label in meanings.items()
    )
    output = train(
        "finetune", f"data.mine.train={file}", f"output={tmp_path}/run", f"cache={tmp_path}/cache",
        "batch_size=8", "stages.tuned.text_lr=1e-4", "stages.tuned.epochs=3",
    )  # fmt: skip
    engine = PostEngine(ScoringSettings(post_model=str(output), precision="fp32"))
    labels = labels_of(engine, *(job(f"Order 99 is {word}") for word in meanings))
    assert labels == ["positive", "negative", "neutral"]
    assert engine.ready.reads_images
    (dev,) = report(output)["results"]
    assert dev["before"]["accuracy"] < dev["metrics"]["accuracy"]
