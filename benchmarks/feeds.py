"""The real feeds, scored once for each model and kept in the user's cache."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from moodstream.cli.importing import Layout, load_files, open_files
from moodstream.importing.loader import LoadOptions
from moodstream.models.store.folder import digest, find_model
from moodstream.store.database import Store
from moodstream.stream.settings import StoreSettings

# Settings were chosen on the first three alone.
CHOSEN_ON, HELD_OUT = ("megabus", "spacebase", "youtube"), ("wondr", "ff8", "threads")


def scored_file(file: Path, *flags: str) -> Path:
    folder = (
        user_cache_path("moodstream") / "benchmarks" / digest(find_model("shipped", "post"))[:8]
    )
    folder.mkdir(parents=True, exist_ok=True)
    if not (scored := folder / f"{file.parent.name}-{file.name.partition('.')[0]}.jsonl").exists():
        command = [
            sys.executable,
            "-m",
            "moodstream",
            "score",
            str(file),
            f"--output={scored}",
            *flags,
        ]
        subprocess.run(command, check=False)  # a few records are empty
    return scored


@contextmanager
def stored(file: Path) -> Iterator[Store]:
    """As `moodstream report FILE` holds it."""
    with Store.temporary(searchable=False) as store:
        settings = StoreSettings()
        load_files(
            store, settings, open_files([str(file)], settings, Layout()), Layout(), LoadOptions()
        )
        yield store
