import json
import os
import pickle
import shutil

import numpy as np
import pytest
import torch

from moodstream.models.store.errors import ModelError
from moodstream.models.store.folder import find_model, read_spec
from moodstream.models.store.text_changes import changes_digest
from moodstream.models.video.spec import VideoSpec
from moodstream.models.video.utterances import Track, Utterance, Word
from moodstream.stream.host.protocol import ClipJob, Request
from moodstream.stream.host.video_engine import VideoEngine
from moodstream.stream.settings import ScoringSettings
from moodstream.train import whole_run
from moodstream.train.config import TrainingError
from moodstream.train.config_files import load_config
from moodstream.train.video.feature_files import read_feature_file
from moodstream.train.video.items import load_items
from moodstream.train.video.metrics import figures, fit_ordinal
from moodstream.train.video.mixing import Mixer
from moodstream.train.video.samples import Sample
from moodstream.train.video.trust import trusted_share
from tests.recordings import REVIEW

pytestmark = pytest.mark.slow


@pytest.fixture
def toy_setting(one_thread):
    """These runs have real backbones, whose builds belong in the real cache."""


def train(tmp_path, name, *overrides):
    config = load_config(name, [f"output={tmp_path}/run", f"cache={tmp_path}/cache", *overrides])
    whole_run.train(config)
    return json.loads((config.output / "report" / "metrics.json").read_text())


def write_features(path, arrays, cut):
    parts = {"train": slice(cut), "valid": slice(cut, None)}
    path.write_bytes(
        pickle.dumps({s: {k: v[part] for k, v in arrays.items()} for s, part in parts.items()})
    )
    return path


def test_the_papers_setup_learns_from_all_three_modalities(tmp_path):
    rng, signals = np.random.default_rng(0), np.random.default_rng(1).choice([-1, 1], (3, 400))
    arrays = {"regression_labels": signals.sum(0) * 0.9}
    for signal, (name, size) in zip(
        signals, {"text": 9, "audio": 5, "vision": 20}.items(), strict=True
    ):
        arrays[name] = rng.normal(signal[:, None, None], 0.5, (400, 6, size))
        arrays[name][:200, :2] = arrays[name][200:, 4:] = 0  # padding, on either side
    arrays["audio"][0, 3, 0] = -np.inf
    file = write_features(tmp_path / "aligned.pkl", arrays, 320)
    assert {
        len(steps) for _, found in read_feature_file(file)["train"] for steps in found.values()
    } == {4}
    report = train(
        tmp_path, "video/mosi", f"data.main.path={file}", "batch_size=16", "stages.all.epochs=6"
    )
    assert report["results"][0]["metrics"]["mae"] < 0.4  # without any one modality, 0.9 at best
    with pytest.raises(ModelError, match="feature files"):
        VideoEngine(ScoringSettings(video_model=f"{tmp_path}/run"))


def test_it_trains_on_real_covarep_and_facet_features(tmp_path, public_data):
    real = np.load(public_data / "mosi" / "valid_word_aligned.npz")
    words, ids = np.unique(real["words"], return_inverse=True)
    vectors = np.random.default_rng(0).normal(size=(len(words), 300)) * (words != "")[:, None]
    arrays = {
        "text": vectors[ids],
        "audio": real["audio"],
        "vision": real["vision"],
        "regression_labels": real["label"],
    }
    file = write_features(tmp_path / "aligned.pkl", arrays, 180)
    lengths = [len(found["text"]) for _, found in read_feature_file(file)["train"]]
    assert lengths == real["length"][:180].tolist()
    report = train(
        tmp_path, "video/mosi", f"data.main.path={file}", "batch_size=32", "stages.all.epochs=8"
    )
    assert report["history"][-1]["loss"] < 0.7 * report["history"][0]["loss"]
    assert json.loads((tmp_path / "run" / "model.json").read_text())["features"] == {
        "text": 300,
        "audio": 74,
        "vision": 47,
    }


def test_a_pickle_cannot_run_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "features.pkl").write_bytes(pickle.dumps({"train": MakesAFolder()}))
    with pytest.raises(TrainingError, match="only arrays are read"):
        read_feature_file(tmp_path / "features.pkl")
    assert not (tmp_path / "ran").exists()


def test_fine_tuning_on_a_folder_of_raw_clips(tmp_path):
    (tmp_path / "Raw" / "v").mkdir(parents=True)
    shutil.copy(REVIEW, tmp_path / "Raw" / "v" / "1.mp4")
    rows = [
        "video_id,clip_id,text,label,mode",
        "v,1,,2,train",
        "v,1,So bad,2,train",
        "v,1,,2,valid",
    ]
    (tmp_path / "label.csv").write_text("\n".join(rows))
    report = train(
        tmp_path, "finetune-video", f"data.mine.path={tmp_path}", "stages.frozen.lr=0.003"
    )
    error = report["results"][0]["metrics"]["mae"]
    assert error < 1 < report["history"][0]["dev"]["mine"]
    assert report["results"][0]["before"]["mae"] > 1

    engine = VideoEngine(ScoringSettings(video_model=f"{tmp_path}/run"))
    (segments,) = engine.answer(Request([ClipJob(REVIEW, tmp_path, 0, None, None)], True)).replies
    assert abs(engine.answer(Request(segments, False)).replies[0].values[0] - 2) == pytest.approx(
        error, abs=0.05
    )

    # The tuned folder needs no other.
    assert changes_digest(tmp_path / "run") == changes_digest(find_model("shipped", "video"))
    assert read_spec(tmp_path / "run", VideoSpec).shared_text is None


def entries(folder, content):
    (folder / "label.csv").write_text(content, encoding="utf-8", newline="")
    (folder / "a.mp4").touch()
    found = load_items(load_config("finetune-video", [f"data.mine.path={folder}"]))["mine"]
    return {
        split: [(e.value, e.text, e.clip.name) for e in items] for split, items in found.items()
    }


def test_a_label_file_reads_the_same_as_a_spreadsheet_saves_it(tmp_path):
    clean = 'path,text,label,mode\na.mp4,"Bad, sad",-1.5,train\na.mp4,,2,valid\n'
    saved = "\ufeffMy clips;;;\r\nPath;Text; Label;MODE\r\n;;;\r\n"
    saved += "a.mp4;Bad, sad;-1,5;Train\r\na.mp4;;2;valid\r\n"
    assert (
        entries(tmp_path, saved)
        == entries(tmp_path, clean)
        == {
            "train": [(-1.5, "Bad, sad", "a.mp4")],
            "dev": [(2, None, "a.mp4")],
        }
    )


def test_faults_in_a_label_file_are_named_with_their_lines(tmp_path):
    with pytest.raises(TrainingError) as caught:
        entries(tmp_path, "path,label,mode\na.mp4,9,train\nb.mp4,1,train\na.mp4,1,later\n")
    for fault in (":2: `label` must be", "b.mp4 is missing", ":4: `mode` must be", "dev split"):
        assert fault in str(caught.value)


def test_mmsas_metrics_on_a_case_worked_by_hand():
    found = figures(np.array([-2, 0, 0, 1, 3.0]), np.array([-1.6, -0.2, 0.6, 1.4, 4]))
    assert (found["acc2_has0"], found["acc2_non0"], found["acc7"]) == (80, 100, 80)
    assert found["mae"] == pytest.approx(0.52)


def test_the_ordinal_model_finds_the_thresholds_of_a_shifted_value():
    truth = np.random.default_rng(0).uniform(-1.5, 1.5, 3000)
    fitted = fit_ordinal(truth, truth + 1 + np.random.default_rng(1).normal(0, 0.2, 3000))
    assert (fitted.low, fitted.high) == pytest.approx((0.5, 1.5), abs=0.06)


def test_trust_falls_as_strangers_are_read_less_well():
    rng = np.random.default_rng(0)
    true = rng.choice([-1, 1], 5000)
    shares = [trusted_share(true + rng.normal(0, noise, 5000), true) for noise in (0, 1, 3)]
    assert shares == pytest.approx([1, 0.5, 0.1], abs=0.02)
    assert trusted_share(-true, true) == 0
    assert trusted_share(np.array([0.3]), np.array([-0.3])) > 0.9  # one clip proves little


def test_borrowed_voices_and_faces_add_their_cues_and_leave_the_label():
    config = load_config("default-video", ["data.mosi.borrow=1"])
    track = Track(np.array([0.5]), torch.ones(1, 2))
    lenders = {
        "voices": [Sample("voices", 0, -1.2, Utterance([], track))],
        "faces": [Sample("faces", 0, 0.4, Utterance([], None, track))],
    }
    words = Sample("mosi", 0, 2, Utterance([Word("fine", 10, 12)]))
    mixed = Mixer(config, lenders, "").mix(words)
    assert (mixed.value, mixed.cue) == (2, pytest.approx(-0.8 * config.data["faces"].influence))
    assert mixed.utterance.audio.times == mixed.utterance.vision.times == [11]
    assert Mixer(config, {}, "").mix(words) == words
