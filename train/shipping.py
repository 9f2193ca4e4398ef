"""Makes two trained models the shipped ones: `python -m moodstream.train.shipping POST VIDEO`."""

import shutil
from pathlib import Path

import typer
from safetensors.torch import load_file

from moodstream.models.store.folder import SHIPPED, SPEC_FILE, WEIGHTS_FILE, read_spec
from moodstream.models.store.saving import save_model
from moodstream.models.store.text_changes import changes_digest
from moodstream.models.video.spec import VideoSpec


def ship(post: Path, video: Path, target: Path = SHIPPED) -> None:
    """The video model loses its copy of the text backbone, and names the post model's."""
    spec = read_spec(video, VideoSpec)
    spec.shared_text = changes_digest(post)
    if changes_digest(video) != spec.shared_text:
        raise typer.BadParameter(f"{video} was not trained over the frozen backbone of {post}")
    for role in ("post", "video"):
        (target / role).mkdir(parents=True, exist_ok=True)
    for name in (SPEC_FILE, WEIGHTS_FILE):
        shutil.copyfile(post / name, target / "post" / name)
    stored = load_file(video / WEIGHTS_FILE)
    save_model(target / "video", spec, {k: v for k, v in stored.items() if k.startswith("own.")})


if __name__ == "__main__":
    typer.run(ship)
