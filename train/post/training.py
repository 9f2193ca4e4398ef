"""An MLFC run: what comes before the training loop, and what comes after."""

from functools import partial
from pathlib import Path

import numpy as np

from moodstream.models.post.spec import PostSpec
from moodstream.models.store.folder import find_model, read_spec
from moodstream.models.store.saving import save_model
from moodstream.train.feature_cache import FeatureCache
from moodstream.train.post.calibration import calibrate
from moodstream.train.post.config import PostConfig
from moodstream.train.post.datasets import load_data
from moodstream.train.post.evaluation import predict_posts
from moodstream.train.post.features import Features
from moodstream.train.post.learner import PostLearner
from moodstream.train.post.metrics import figures
from moodstream.train.post.plots import plot_predictions
from moodstream.train.post.rows import build_rows
from moodstream.train.post.starting_model import build_model
from moodstream.train.processes import Process
from moodstream.train.report import Findings, with_intervals


class PostTraining:
    def __init__(self, config: PostConfig) -> None:
        """Reads and checks the data."""
        self._config = config
        self._init = find_model(config.init, "post") if config.init else None
        self._parent = read_spec(self._init, PostSpec) if self._init else None
        labels = config.labels or (self._parent.labels if self._parent else None)
        self.data, self._labels = load_data(config, labels)

    def build_learner(self, cache: FeatureCache, process: Process) -> PostLearner:
        has_images = any(e.images for splits in self.data.values() for e in splits["train"])
        model = build_model(self._config, self._init, self._labels, has_images, process.device)
        features = Features(model, cache, process)
        rows = build_rows(self._config, self.data, model, features, cache, process)
        self._learner = PostLearner(model, features, self._config, rows)
        return self._learner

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
        if self._parent and self._parent.labels == self._labels:
            model.spec.calibration = dict(self._parent.calibration)
        if config.calibrate:
            logits = {
                name: np.stack([row["sentiment"] for row in outputs[name, "dev"]])
                for name in config.data
            }
            model.spec.calibration |= calibrate(rows["dev"], logits, config.data)
        save_model(config.output, model.spec, stored)
        results = []
        for number, ((name, split), output) in enumerate(outputs.items(), start=1):
            found = predict_posts(model.spec, rows[split][name], output)
            balance, picture = config.data[name].balance, f"{number}-{split}.png"
            plot_predictions(found, model.spec.labels, balance, report / picture)
            measured = with_intervals(
                partial(figures, balance=balance), found.truth, found.probabilities
            )
            results.append(Findings(name, split, len(found.truth), *measured, picture))
        return results
