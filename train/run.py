"""`python -m train.run CONFIG [key=value ...]`: train, calibrate, evaluate and save a model."""

import hashlib
from contextlib import closing
from typing import Annotated, Any

import typer
import yaml
from rich.console import Console
from rich.table import Table
from rich.text import Text

from models.folder import SPEC_FILE, ModelError, find_model, read_spec
from train.calibration import calibrate
from train.checkpoint import CHECKPOINT_FILE, open_checkpoint
from train.config import Config, TrainingError, load_config, packaged_configs
from train.datasets import load_data
from train.evaluation import predict_posts
from train.examples import Splits
from train.feature_cache import FeatureCache
from train.features import Features
from train.learner import Learner
from train.processes import Process, join_processes
from train.report import figure_cells, write_report
from train.rows import RowSets, build_rows
from train.starting_model import build_model
from train.trainer import Trainer


def train(config: Config) -> None:
    if (config.output / SPEC_FILE).exists() and not (config.output / CHECKPOINT_FILE).exists():
        raise TrainingError(f"{config.output} already holds a model; choose another output=")
    init = find_model(config.init) if config.init else None
    data, labels = load_data(config, config.labels or (read_spec(init).labels if init else None))
    with join_processes(config.device) as process, closing(FeatureCache(config.cache)) as cache:
        state = open_checkpoint(config.output, _run_digest(config, data, process))
        config.output.mkdir(parents=True, exist_ok=True)
        for name, splits in data.items():
            process.say(
                f"{name}: " + ", ".join(f"{len(v):,} {k}" for k, v in sorted(splits.items()))
            )
        model = build_model(config, init, labels, process.device)
        process.say(f"Training on {process.count} x {process.device.type} in {model.dtype}")
        features = Features(model, cache, process)
        rows = build_rows(config, data, model, features, cache, process)
        learner = Learner(model, features, config, rows["train"]).to(process.device)
        Trainer(config, learner, rows, state, process).fit()
        if process.leads:
            _finish(config, learner, rows, state.history)


def _finish(
    config: Config, learner: Learner, rows: dict[str, RowSets], history: list[dict[str, Any]]
) -> None:
    model = learner.model
    outputs = {
        (name, split): learner.outputs(found)
        for split in ("dev", "test")
        for name, found in rows.get(split, {}).items()
    }
    if config.calibrate:
        logits = {name: outputs[name, "dev"][0] for name in config.data}
        model.spec.calibration |= calibrate(rows["dev"], logits, config.data)
    model.save(config.output, config.change_bits)
    (config.output / "config.yaml").write_text(
        yaml.safe_dump(config.model_dump(mode="json", exclude={"cache"}), sort_keys=False)
    )
    predictions = {
        (name, split): predict_posts(model, rows[split][name], *found)
        for (name, split), found in outputs.items()
    }
    results = write_report(config, model.spec.labels, history, predictions)
    (config.output / CHECKPOINT_FILE).unlink(missing_ok=True)

    table = Table(*figure_cells(results[0]), box=None)
    for result in results:
        table.add_row(*map(Text, figure_cells(result).values()))
    Console(width=140).print(table)
    print(f"Model: {config.output}\nReport: {config.output / 'report' / 'index.html'}")


def _run_digest(config: Config, data: dict[str, Splits], process: Process) -> str:
    settings = config.model_dump(exclude={"cache", "checkpoint_seconds", "device", "output"})
    return hashlib.sha256(ascii((settings, data, process.count)).encode()).hexdigest()


def main(
    config: Annotated[
        str, typer.Argument(help=f"A YAML file, or one of: {', '.join(packaged_configs())}.")
    ],
    overrides: Annotated[
        list[str] | None, typer.Argument(help="key=value, such as seed=1 or stages.tuned.epochs=2.")
    ] = None,
) -> None:
    """Train MLFC and write a model folder with a report. Repeat a command to resume it.

    To fine-tune the shipped model: python -m train.run finetune data.mine.train=posts.jsonl
    """
    try:
        train(load_config(config, overrides or ()))
    except (TrainingError, ModelError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


if __name__ == "__main__":
    typer.run(main)
