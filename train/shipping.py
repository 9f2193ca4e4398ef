"""Makes a trained model a shipped one: `python -m moodstream.train.shipping FOLDER NAME`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from moodstream.models.store.folder import SHIPPED, SPEC_FILE, WEIGHTS_FILE


def ship(
    folder: Path,
    name: Annotated[str, typer.Argument(help="post, video, or a further built-in name.")],
    target: Path = SHIPPED,
) -> None:
    (target / name).mkdir(parents=True, exist_ok=True)
    for file in (WEIGHTS_FILE, SPEC_FILE):
        shutil.copyfile(folder / file, target / name / file)


if __name__ == "__main__":
    typer.run(ship)
