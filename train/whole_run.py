"""A run from start to end: train, calibrate, evaluate and save a model."""

import hashlib
from contextlib import closing

import torch
import yaml

from moodstream.models.store.folder import SPEC_FILE
from moodstream.train.checkpoint import CHECKPOINT_FILE, open_checkpoint
from moodstream.train.config import TrainingError
from moodstream.train.examples import SPLITS
from moodstream.train.feature_cache import FeatureCache
from moodstream.train.post.config import PostConfig
from moodstream.train.post.training import PostTraining
from moodstream.train.processes import join_processes
from moodstream.train.report import write_report
from moodstream.train.trainer import Trainer
from moodstream.train.video.config import VideoConfig
from moodstream.train.video.training import VideoTraining


def train(config: PostConfig | VideoConfig) -> None:
    output, report = config.output, config.output / "report"
    if (output / SPEC_FILE).exists() and not (output / CHECKPOINT_FILE).exists():
        raise TrainingError(f"{output} already holds a model; choose another output=")
    training = PostTraining(config) if isinstance(config, PostConfig) else VideoTraining(config)
    with join_processes(config.device) as process, closing(FeatureCache(config.cache)) as cache:
        settings = config.model_dump(exclude={"cache", "checkpoint_seconds", "device", "output"})
        run = hashlib.sha256(ascii((settings, training.data, process.count)).encode()).hexdigest()
        state = open_checkpoint(output, run)
        for name, splits in training.data.items():
            counts = (f"{len(splits[split]):,} {split}" for split in SPLITS if split in splits)
            process.say(f"{name}: {', '.join(counts)}")

        torch.manual_seed(config.seed)
        learner = training.build_learner(cache, process).to(process.device)
        if config.rank:
            learner.add_adapters(config.rank, config.within_rank)
        process.say(f"Training on {process.count} x {process.device.type} in {learner.dtype}")
        Trainer(config, learner, state, process).fit()
        if not process.leads:
            return

        report.mkdir(parents=True, exist_ok=True)
        results = training.finish(report)
        used = config.model_dump(mode="json", exclude={"cache"})
        (output / "config.yaml").write_text(yaml.safe_dump(used, sort_keys=False))
        metrics = {name: metric for name, (metric, _) in learner.dev_metrics.items()}
        write_report(report, state.history, metrics, results)
        (output / CHECKPOINT_FILE).unlink(missing_ok=True)
        print(f"Model: {output}\nReport: {report / 'index.html'}")
