"""An AB-GRU run: what comes before the training loop, and what comes after."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from moodstream.models.runtime.device import choose_dtype
from moodstream.models.store.folder import find_model
from moodstream.models.store.saving import save_model
from moodstream.models.store.weights import apply_changes, read_weights
from moodstream.models.video.model import MediaEncoders, VideoModel
from moodstream.models.video.spec import VideoSpec
from moodstream.models.video.utterances import Utterance
from moodstream.train.config import TrainingError
from moodstream.train.feature_cache import FeatureCache
from moodstream.train.post.plots import plot_reliability
from moodstream.train.processes import Process
from moodstream.train.report import Findings
from moodstream.train.video.config import VideoConfig
from moodstream.train.video.items import load_items
from moodstream.train.video.learner import SampleSets, VideoLearner
from moodstream.train.video.metrics import classes_of, figures, fit_ordinal
from moodstream.train.video.samples import Sample, Sampler

SAMPLES_FOR_SCALING = 2000


class VideoTraining:
    def __init__(self, config: VideoConfig) -> None:
        """Reads and checks the data."""
        self._config = config
        self.data = load_items(config)
        self._before: dict[tuple[str, str], np.ndarray] = {}

    def build_learner(self, cache: FeatureCache, process: Process) -> VideoLearner:
        config = self._config
        dtype = choose_dtype(process.device, config.precision)
        model = (
            VideoModel.load(find_model(config.init, "video"), dtype)
            if config.init
            else self._new_model(dtype)
        )
        model.to(process.device)
        sampler = Sampler(model.encoders, cache, process) if model.encoders else None
        samples: dict[str, SampleSets] = defaultdict(dict)
        for name, splits in self.data.items():
            if (config.data[name].kind == "features") == (sampler is not None):
                raise TrainingError(
                    f"data.{name}: feature files go with a model without `encoders`, "
                    "and every other kind with a model that has them"
                )
            for split, items in splits.items():
                samples[split][name] = (
                    sampler.samples(name, items)
                    if sampler
                    else [
                        Sample(name, at, e.value, Utterance([]), e.sequences)
                        for at, e in enumerate(items)
                    ]
                )
        if not config.init:
            _fit_scaling(model, samples["train"])
        self._learner = VideoLearner(model, config, dict(samples), cache, process)
        if config.init and process.leads:
            self._before = {place: values for place, (_, values) in self._held_out().items()}
        model.spec.nonverbal_weight, model.spec.nonverbal_margin = 1, 0
        return self._learner

    def _held_out(self) -> dict[tuple[str, str], tuple[np.ndarray, np.ndarray]]:
        """Labels and the model's values, by data set and split."""
        return {
            (name, split): self._learner.predict(found)
            for split in ("dev", "test")
            for name, found in self._learner.samples.get(split, {}).items()
        }

    def _new_model(self, dtype: torch.dtype) -> VideoModel:
        config = self._config
        assert config.model is not None
        architecture, encoders = config.model.model_copy(deep=True), None
        if architecture.encoders:
            encoders = MediaEncoders(architecture.encoders, dtype)
            features = encoders.features
            if config.text_from:
                _, changes = read_weights(find_model(config.text_from, "post"))
                apply_changes(encoders.text, changes)
        else:
            given = (e.sequences or {} for splits in self.data.values() for e in splits["train"])
            features = {
                modality: steps.shape[1] for found in given for modality, steps in found.items()
            }
        if lacking := architecture.network.sizes.keys() - features.keys():
            raise TrainingError(f"the data has no features for {', '.join(sorted(lacking))}")
        return VideoModel(VideoSpec(architecture=architecture, features=features), encoders)

    def finish(self, report: Path) -> list[Findings]:
        """Fit the probabilities and save the model, and draw its pictures into `report`."""
        config, learner = self._config, self._learner
        learner.model.spec.nonverbal_weight = config.nonverbal_weight
        learner.model.spec.nonverbal_margin = config.nonverbal_margin
        stored = learner.rounded(learner.model.own_tensors(), config.change_bits)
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


def _fit_scaling(model: VideoModel, train: SampleSets) -> None:
    """Standardise voice and picture features, whose scales differ by orders of magnitude."""
    chosen = [
        s for found in train.values() for s in found[:: len(found) // SAMPLES_FOR_SCALING + 1]
    ]
    inputs = [sample.sequences or model.sequences(sample.utterance, None) for sample in chosen]
    for modality, branch in model.network.branches.items():
        if modality == "text":
            continue
        if not (steps := [found[modality] for found in inputs if modality in found]):
            raise TrainingError(
                f"no training example has {modality}; set model.network.hidden.{modality}=null"
            )
        branch.standardise.fit(torch.cat(steps))
        # Hundreds of unit-sized inputs would saturate the gates of a small GRU from the start.
        branch.standardise.deviation *= (
            max(branch.rnn.input_size / branch.rnn.hidden_size, 1) ** 0.5
        )


def _plot(truth: np.ndarray, values: np.ndarray, probabilities: np.ndarray, path: Path) -> None:
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    scatter, calibration = figure.subplots(1, 2)
    scatter.plot([-3, 3], [-3, 3], ":", color="grey")
    scatter.scatter(truth, values, s=10, alpha=0.4)
    scatter.set(title="Value against label", xlabel="label", ylabel="AB-GRU's value")
    plot_reliability(calibration, classes_of(truth), probabilities, balance=1)
    figure.savefig(path)
