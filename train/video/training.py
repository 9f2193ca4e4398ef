"""An AB-GRU run: what comes before the training loop, and what comes after."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from moodstream.models.post.gate import Gate
from moodstream.models.post.spec import PostSpec
from moodstream.models.runtime.device import choose_dtype
from moodstream.models.store.folder import find_model, read_spec
from moodstream.models.store.saving import round_as_stored, save_model
from moodstream.models.store.text_changes import changes_folder, stored_changes
from moodstream.models.store.weights import read_weights
from moodstream.models.video.encoders.in_torch import TorchEncoders
from moodstream.models.video.model import VideoModel
from moodstream.models.video.spec import Trust, VideoSpec
from moodstream.models.video.utterances import Utterance
from moodstream.train.config import TrainingError
from moodstream.train.feature_cache import FeatureCache
from moodstream.train.post.plots import plot_reliability
from moodstream.train.processes import Process
from moodstream.train.report import Findings
from moodstream.train.video.config import VideoConfig
from moodstream.train.video.items import load_items
from moodstream.train.video.learner import VideoLearner
from moodstream.train.video.metrics import classes_of, figures, fit_ordinal
from moodstream.train.video.mixing import SampleSets
from moodstream.train.video.samples import Sample, Sampler
from moodstream.train.video.stills import LabelledStills
from moodstream.train.video.trust import fit_trust

SAMPLES_FOR_SCALING = 2000


class VideoTraining:
    def __init__(self, config: VideoConfig) -> None:
        """Reads and checks the data."""
        self._config = config
        self.data = load_items(config)
        self._before: dict[tuple[str, str], np.ndarray] = {}
        self._tunes_text = any(stage.text_lr and stage.epochs for stage in config.stages.values())
        self._text_folder: Path | None = None  # where the tuned text backbone comes from

    def build_learner(self, cache: FeatureCache, process: Process) -> VideoLearner:
        config = self._config
        dtype = choose_dtype(process.device, config.precision)
        model, encoders = self._tuned_model(dtype) if config.init else self._new_model(dtype)
        sampler = None
        if encoders:
            stills = LabelledStills(
                encoders.to(process.device), self._gate(encoders), cache, process
            )
            sampler = Sampler(encoders, stills, cache, process)
        samples: dict[str, SampleSets] = defaultdict(dict)
        for name, splits in self.data.items():
            if (config.data[name].kind == "features") == (sampler is not None):
                raise TrainingError(
                    f"data.{name}: feature files go with a model without `encoders`, "
                    "and every other kind with a model that has them"
                )
            for split, items in splits.items():
                samples[split][name] = (
                    sampler.samples(name, config.data[name].kind, items)
                    if sampler
                    else [
                        Sample(name, at, e.value, Utterance([]), e.sequences)
                        for at, e in enumerate(items)
                    ]
                )
        self._learner = VideoLearner(
            model.to(process.device), encoders, config, dict(samples), cache, process
        )
        if not config.init:
            self._fit_scaling()
        elif process.leads:
            self._before = {place: values for place, (_, values) in self._held_out().items()}
        model.spec.trust = Trust()
        return self._learner

    def _fit_scaling(self) -> None:
        """Standardise the features, whose scales differ by orders of magnitude."""
        learner, train = self._learner, self._learner.samples["train"].values()
        chosen = [s for found in train for s in found[:: len(found) // SAMPLES_FOR_SCALING + 1]]
        # A backbone that learns would move away from the statistics.
        scales_text = bool(learner.encoders) and not self._tunes_text
        learner.set_text_frozen(scales_text)
        inputs = (
            learner.sequences(chosen)
            if scales_text
            else [s.sequences or learner.model.sequences(s.utterance, None) for s in chosen]
        )
        for modality, branch in learner.model.network.branches.items():
            if modality == "text" and not scales_text:
                continue
            if not (steps := [found[modality] for found in inputs if modality in found]):
                raise TrainingError(
                    f"no training example has {modality}; set model.network.hidden.{modality}=null"
                )
            branch.standardise.fit(torch.cat([found.cpu() for found in steps]))
            if modality != "text":
                # Hundreds of unit-sized inputs would saturate the gates of a small GRU.
                branch.standardise.deviation *= (
                    max(branch.rnn.input_size / branch.rnn.hidden_size, 1) ** 0.5
                )

    def _held_out(self) -> dict[tuple[str, str], tuple[np.ndarray, np.ndarray]]:
        """Labels and the model's values, by data set and split."""
        return {
            (name, split): self._learner.predict(found)
            for split in ("dev", "test")
            for name, found in self._learner.samples.get(split, {}).items()
        }

    def _tuned_model(self, dtype: torch.dtype) -> tuple[VideoModel, TorchEncoders | None]:
        assert self._config.init is not None
        model = VideoModel.load(folder := find_model(self._config.init, "video"))
        self._text_folder = changes_folder(folder, model.spec)
        model.spec.shared_text = None  # a user's folder must outlive this release's post model
        parts = model.spec.architecture.encoders
        return model, TorchEncoders(parts, dtype, self._text_folder) if parts else None

    def _gate(self, encoders: TorchEncoders) -> Gate | None:
        """Of the post model that lends it, if that sees with the same image backbone."""
        if not (lender := self._config.scenes_from or self._config.text_from):
            return None
        folder = find_model(lender, "post")
        parts, image = read_spec(folder, PostSpec).architecture, encoders.spec.image
        if not (parts.gate and parts.image and parts.image.name == image.name and image.summary):
            return None
        gate = Gate(parts.gate.counts, encoders.image.features, parts.gate.reach)
        gate.scenes.copy_(read_weights(folder)[0]["gate.scenes"])
        return gate

    def _new_model(self, dtype: torch.dtype) -> tuple[VideoModel, TorchEncoders | None]:
        config = self._config
        assert config.model is not None
        architecture, encoders = config.model.model_copy(deep=True), None
        if architecture.encoders:
            self._text_folder = find_model(config.text_from, "post") if config.text_from else None
            encoders = TorchEncoders(architecture.encoders, dtype, self._text_folder)
            features = encoders.features
        else:
            given = (e.sequences or {} for splits in self.data.values() for e in splits["train"])
            features = {
                modality: steps.shape[1] for found in given for modality, steps in found.items()
            }
        if lacking := architecture.network.sizes.keys() - features.keys():
            raise TrainingError(f"the data has no features for {', '.join(sorted(lacking))}")
        return VideoModel(VideoSpec(architecture=architecture, features=features)), encoders

    def finish(self, report: Path) -> list[Findings]:
        """Fit the probabilities and save the model, and draw its pictures into `report`."""
        config, learner = self._config, self._learner
        own = learner.model.own_tensors()
        if self._tunes_text:
            stored = learner.rounded(own, config.change_bits)
        else:
            # Bit for bit, so that the model shares a build with the one that it came from.
            changes = stored_changes(self._text_folder) if self._text_folder else {}
            stored = round_as_stored(own, None, config.change_bits)
            stored |= {name: torch.from_numpy(value) for name, value in changes.items()}
        if learner.encoders:
            learner.model.spec.trust = fit_trust(learner)
        predicted = self._held_out()
        fitting = [
            predicted[name, "dev"] for name in learner.dev_metrics if config.data[name].calibrates
        ]
        if fitting:
            learner.model.spec.ordinal = fit_ordinal(
                *map(np.concatenate, zip(*fitting, strict=True))
            )
        save_model(config.output, learner.model.spec, stored)
        results = []
        for number, ((name, split), (truth, values)) in enumerate(predicted.items(), start=1):
            picture = f"{number}-{split}.png"
            _plot(truth, values, learner.model.spec.ordinal.probabilities(values), report / picture)
            guesses = self._before.get((name, split)), values
            results.append(Findings.of(name, split, figures, truth, guesses, picture))
        return results


def _plot(truth: np.ndarray, values: np.ndarray, probabilities: np.ndarray, path: Path) -> None:
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    scatter, calibration = figure.subplots(1, 2)
    scatter.plot([-3, 3], [-3, 3], ":", color="grey")
    scatter.scatter(truth, values, s=10, alpha=0.4)
    scatter.set(title="Value against label", xlabel="label", ylabel="AB-GRU's value")
    plot_reliability(calibration, classes_of(truth), probabilities, balance=1)
    figure.savefig(path)
