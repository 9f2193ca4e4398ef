"""`python -m train.run CONFIG [key=value ...]`: train, calibrate, evaluate and save a model."""

import hashlib
from contextlib import closing
from typing import Annotated

import torch
import typer
import yaml

from moodstream.models.store.folder import SPEC_FILE, ModelError
from moodstream.train.checkpoint import CHECKPOINT_FILE, open_checkpoint
from moodstream.train.config import TrainingError
from moodstream.train.config_files import load_config, packaged_configs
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
    job = PostTraining(config) if isinstance(config, PostConfig) else VideoTraining(config)
    with join_processes(config.device) as process, closing(FeatureCache(config.cache)) as cache:
        settings = config.model_dump(exclude={"cache", "checkpoint_seconds", "device", "output"})
        run = hashlib.sha256(ascii((settings, job.data, process.count)).encode()).hexdigest()
        state = open_checkpoint(output, run)
        report.mkdir(parents=True, exist_ok=True)
        for name, splits in job.data.items():
            counts = (f"{len(splits[split]):,} {split}" for split in SPLITS if split in splits)
            process.say(f"{name}: {', '.join(counts)}")

        torch.manual_seed(config.seed)
        learner = job.build_learner(cache, process).to(process.device)
        process.say(f"Training on {process.count} x {process.device.type} in {learner.dtype}")
        Trainer(config, learner, state, process).fit()
        if not process.leads:
            return

        results = job.finish(report)
        used = config.model_dump(mode="json", exclude={"cache"})
        (output / "config.yaml").write_text(yaml.safe_dump(used, sort_keys=False))
        metrics = {name: metric for name, (metric, _) in learner.dev_metrics.items()}
        write_report(report, state.history, metrics, results)
        (output / CHECKPOINT_FILE).unlink(missing_ok=True)
        print(f"Model: {output}\nReport: {report / 'index.html'}")


def main(
    config: Annotated[
        str,
        typer.Argument(
            help=f"A YAML file, or packaged configs joined by +: {', '.join(packaged_configs())}."
        ),
    ],
    overrides: Annotated[
        list[str] | None, typer.Argument(help="key=value, such as seed=1 or stages.tuned.epochs=2.")
    ] = None,
) -> None:
    """Train MLFC or AB-GRU and write a model folder with a report. Repeat a command to resume it.

    To fine-tune the shipped model: python -m train.run finetune data.mine.train=posts.jsonl
    """
    try:
        train(load_config(config, overrides or ()))
    except (TrainingError, ModelError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


if __name__ == "__main__":
    typer.run(main)
