"""`moodstream train`"""

from typing import Annotated

import typer

from moodstream.errors import StartupError
from moodstream.train.configs import packaged_configs


def train(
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

    To fine-tune the shipped model: moodstream train finetune data.mine.train=posts.jsonl
    """
    # Imported here, so that other commands start without torch.
    from moodstream.models.store.errors import ModelError
    from moodstream.train import whole_run
    from moodstream.train.config import TrainingError
    from moodstream.train.config_files import load_config

    try:
        whole_run.train(load_config(config, overrides or ()))
    except (TrainingError, ModelError) as error:
        raise StartupError(str(error)) from None
