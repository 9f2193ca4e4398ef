"""Tables of labels, such as MMSA's `label.csv`."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from moodstream.feeds.files.entries import FileError
from moodstream.feeds.files.streams import as_utf8
from moodstream.feeds.files.tables import Table
from moodstream.train.config import TrainingError

SPLIT_OF_MODE = {"train": "train", "valid": "dev", "dev": "dev", "test": "test"}
# A label that rounds to 0 on the seven-point scale is neutral.
NEUTRAL_WITHIN = 0.5


def label_rows(path: Path, *needed: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row with its place, under lower-case headers."""
    try:
        with path.open("rb") as file:
            table = Table(
                as_utf8(file), lambda keys: {*needed} <= {*keys}, f"the columns {', '.join(needed)}"
            )
            for number, cells, fault in table:
                if fault:
                    raise TrainingError(f"{path}:{number}: {fault}")
                row = zip(table.keys, map(str.strip, cells), strict=True)
                yield f"{path}:{number}", defaultdict(str, row)
    except FileError as error:
        raise TrainingError(f"{path}: {error}") from None


def mmsa_rows(
    file: Path, faults: list[str], *, needs_text: bool
) -> Iterator[tuple[str, str, float, dict[str, str]]]:
    """Each sound row's place, split, value and cells."""
    for place, row in label_rows(file, "label", "mode", *["text"] * needs_text):
        try:
            value = float(row["label"].replace(",", "."))
        except ValueError:
            value = math.nan
        if not -3 <= value <= 3:
            faults.append(f"{place}: `label` must be from -3 to 3, not {row['label'][:20]!r}")
        elif (split := SPLIT_OF_MODE.get(row["mode"].lower())) is None:
            faults.append(f"{place}: `mode` must be train, valid or test, not {row['mode'][:20]!r}")
        elif needs_text and not row["text"]:
            faults.append(f"{place}: `text` is empty")
        else:
            yield place, split, value, row
