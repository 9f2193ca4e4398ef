"""Output for people and for pipes. Users' text never reaches a terminal as control codes."""

import sys
import threading
from typing import Any, Never

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text
from tqdm import tqdm

from moodstream.feeds.posts import to_json
from moodstream.feeds.unicode import printable

COLOURS = {"positive": "green", "negative": "red", "error": "yellow"}
_WIDTHS = (19, 9, 7, 17)  # the first fits an id of X

# Its own lock is for several processes, and on Python 3.14 starts one to watch over it.
tqdm.set_lock(threading.RLock())


def print_stderr(message: str) -> None:
    """Tell the person, on standard error, apart from the results."""
    tqdm.write("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def counter(title: str, *, wanted: bool = True) -> "tqdm[Never]":
    """Counts posts on standard error, if that is a terminal and the work turns out long."""
    return tqdm(desc=title, unit=" posts", delay=1, leave=False, disable=None if wanted else True)


class Printer:
    """Results and errors as they come: a table on a terminal, JSON Lines in a pipe."""

    def __init__(self, *, table: bool | None = None) -> None:
        self.table = sys.stdout.isatty() if table is None else table
        self._console = Console(highlight=False, width=None if sys.stdout.isatty() else 120)
        self._has_header = False

    def show(self, record: dict[str, Any], text: str = "") -> None:
        if not self.table:
            self.show_json(to_json(record))
            return
        if not self._has_header:
            self._has_header = True
            self._row(
                "id", "label", " score", "modalities", "text" if text else "notes", style="bold"
            )
        if "error" in record:
            self._row(record["id"], "error", "", "", record["error"]["message"], whole=True)
            return
        score = "" if record["score"] is None else f"{record['score']:+6.2f}"
        notes = [warning["message"] for warning in record["warnings"]]
        targets = record.get("targets", ())
        notes += [f"{target['term']}: {target['label']}" for target in targets]
        notes += ["cached"] * record["cached"]
        detail = " ".join([*(f"[{note}]" for note in notes), text[:500]])
        for words in filter(None, map(record.get, ("transcript", "image_text"))):
            detail += f' "{" ".join(words[:500].splitlines())}"'
        modalities = "+".join(record["modalities"])
        self._row(
            record["id"], record["label"], score, modalities, detail, whole=bool(record["warnings"])
        )

    def show_json(self, line: bytes) -> None:
        sys.stdout.buffer.write(line + b"\n")
        sys.stdout.buffer.flush()

    def _row(self, *cells: str, style: str = "", whole: bool = False) -> None:
        if cell_len(cells[0]) > _WIDTHS[0]:  # cut, it could not be looked up
            self._console.print(Text(printable(cells[0])), soft_wrap=True)
            cells = ("", *cells[1:])
        line = Text(style=style)
        for column, (cell, width) in enumerate(zip(cells, _WIDTHS, strict=False)):
            part = Text(printable(cell), style=COLOURS.get(cell, "") if column == 1 else "")
            part.truncate(width, overflow="ellipsis", pad=True)
            line += part + " "
        line += printable(cells[-1].strip())
        self._console.print(line, no_wrap=not whole, overflow="fold" if whole else "ellipsis")
