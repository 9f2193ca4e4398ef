"""An MLFC run: what comes before the training loop, and what comes after."""

from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np

from moodstream.models.post.rows import Inputs
from moodstream.models.post.spec import TARGET_LABELS, PostSpec
from moodstream.models.store.folder import find_model, read_spec
from moodstream.models.store.saving import save_model
from moodstream.train.feature_cache import FeatureCache
from moodstream.train.post.calibration import calibrate
from moodstream.train.post.config import PostConfig
from moodstream.train.post.datasets import load_data
from moodstream.train.post.evaluation import Predictions, predict
from moodstream.train.post.features import Features
from moodstream.train.post.learner import PostLearner
from moodstream.train.post.metrics import figures, tag_figures
from moodstream.train.post.plots import plot_predictions
from moodstream.train.post.rows import build_rows
from moodstream.train.post.starting_model import build_model
from moodstream.train.processes import Process
from moodstream.train.report import Findings


class PostTraining:
    def __init__(self, config: PostConfig) -> None:
        """Reads and checks the data."""
        self._config = config
        self._init = find_model(config.init, "post") if config.init else None
        self._parent = read_spec(self._init, PostSpec) if self._init else None
        labels = config.labels or (self._parent.labels if self._parent else None)
        self.data, self._labels = load_data(config, labels)
        self._before: dict[tuple[str, str, str], np.ndarray] = {}  # by data set, split and head

    def build_learner(self, cache: FeatureCache, process: Process) -> PostLearner:
        examples = [e for splits in self.data.values() for e in splits["train"]]
        model = build_model(self._config, self._init, self._labels, examples, process.device)
        features = Features(model, cache, process)
        rows = build_rows(self._config, self.data, model, features, cache, process)
        self._learner = PostLearner(model, features, self._config, rows)
        if not self._parent:
            return self._learner
        parts = self._parent.architecture
        inherited = {"sentiment", *parts.tags, *["targets"] * parts.targets}
        tunes_text = any(s.epochs and s.text_lr for s in self._config.stages.values())
        if (
            tunes_text
            and not self._config.teacher
            and (uncovered := inherited - self._learner.labelled_heads)
        ):
            self._learner.hold(uncovered)
        # With other layers, the model at the start is no longer the one that users had.
        if process.leads and self._config.model is None:
            self._note_answers(self._parent, inherited)
        return self._learner

    def _note_answers(self, parent: PostSpec, heads: set[str]) -> None:
        """What the starting model makes of the held-out posts, choosing among the run's classes."""
        knows_classes = {*self._labels} <= {*parent.labels}
        heads = heads if knows_classes else heads - {"sentiment"}
        spec = self._learner.model.spec.model_copy(deep=True)
        for part, calibration in parent.calibration.items():
            if part not in get_args(Inputs):
                spec.calibration[part] = calibration
            elif knows_classes:
                bias = [calibration.bias[parent.labels.index(label)] for label in self._labels]
                spec.calibration[part] = calibration.model_copy(update={"bias": bias})
        for split in ("dev", "test"):
            for name, rows in self._learner.rows.get(split, {}).items():
                for head, found in predict(spec, rows, self._learner.outputs(rows)).items():
                    if head in heads:
                        self._before[name, split, head] = found.probabilities

    def finish(self, report: Path) -> list[Findings]:
        """Calibrate and save the model, and draw its pictures into `report`."""
        config, model, rows = self._config, self._learner.model, self._learner.rows
        stored = self._learner.rounded(model.own_tensors(), config.change_bits)
        outputs = {
            (name, split): self._learner.outputs(found)
            for split in ("dev", "test")
            for name, found in rows.get(split, {}).items()
        }
        # Only now, or epochs would be compared through a calibration made for other weights.
        if self._parent:
            same = self._parent.labels == self._labels
            inherited = self._parent.calibration.items()
            model.spec.calibration = {
                k: v for k, v in inherited if same or k not in get_args(Inputs)
            }
        if config.calibrate:
            dev = {name: outputs[name, "dev"] for name in rows["dev"]}
            model.spec.calibration |= calibrate(model.spec, rows["dev"], dev, config.data)
        save_model(config.output, model.spec, stored)
        results: list[Findings] = []
        for (name, split), output in outputs.items():
            for head, found in predict(model.spec, rows[split][name], output).items():
                picture = report / f"{len(results) + 1}-{split}.png"
                results.append(self._findings(name, split, head, found, picture))
        return results

    def _findings(
        self, name: str, split: str, head: str, found: Predictions, picture: Path
    ) -> Findings:
        title, balance = (
            name if head == "sentiment" else f"{name}: {head}",
            self._config.data[name].balance,
        )
        guesses = self._before.get((name, split, head)), found.probabilities
        if found.truth.ndim > 1:
            return Findings.of(title, split, tag_figures, found.truth, guesses, None)
        plot_predictions(
            found, TARGET_LABELS if head == "targets" else self._labels, balance, picture
        )
        measure = partial(figures, balance=balance)
        return Findings.of(title, split, measure, found.truth, guesses, picture.name)
