"""Scorecards on a terminal."""

from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from moodstream.cli.terminal import printable
from moodstream.train.report import as_change, as_figure
from moodstream.train.scorecard import Card

# With fewer, a bootstrap's intervals are too narrow.
ENOUGH_CASES = 50
TEXT_CHARS = 100


def show(cards: dict[str, Card]) -> None:
    for head, card in cards.items():
        first, *others = card.figures
        cases = f"{card.cases:,} {'names' if head == 'targets' else 'posts'}"
        header = [first, *(title for model in others for title in (model, "change"))]
        _print(f"{head.capitalize()}, {cases}", ["", *header], _figure_rows(card))
        for model, counts in card.confusion.items():
            header = ["label \\ answer", *card.classes, "recall"]
            _print(f"{head.capitalize()}: {model}", header, _confusion_rows(card.classes, counts))
        for model, mistakes in card.mistakes.items():
            if mistakes:
                columns = [name for name in mistakes[0] if name != "id"]
                rows = [[_short(mistake[name]) for name in columns] for mistake in mistakes]
                _print(f"{head.capitalize()}: the worst mistakes of {model}", columns, rows)
    print("In brackets: 95% bootstrap intervals.")
    if any(card.changes for card in cards.values()):
        print("A change is from the first model, and is clear where its interval leaves out 0.")
    if any(card.cases < ENOUGH_CASES for card in cards.values()):
        print(f"With under {ENOUGH_CASES} labels, the figures are less sure than they look.")


def _figure_rows(card: Card) -> list[list[str]]:
    rows = []
    for name in next(iter(card.figures.values())):
        rows.append(row := [name])
        for model, figures in card.figures.items():
            row.append(as_figure(**figures[name]))
            if model in card.changes:
                row.append(as_change(**card.changes[model][name], of=figures[name]["value"]))
    return rows


def _confusion_rows(classes: list[str], counts: list[list[int]]) -> list[list[str]]:
    def share(part: int, whole: int) -> str:
        return f"{100 * part / whole:.1f}" if whole else "-"

    rows = [
        [name, *(f"{count:,}" for count in row), share(row[at], sum(row))]
        for at, (name, row) in enumerate(zip(classes, counts, strict=True))
    ]
    columns = enumerate(zip(*counts, strict=True))
    return [*rows, ["precision", *(share(column[at], sum(column)) for at, column in columns), ""]]


def _short(value: Any) -> str:
    text = f"{value:.2f}" if isinstance(value, float) else str(value)
    return text if len(text) <= TEXT_CHARS else f"{text[: TEXT_CHARS - 1]}…"


def _print(title: str, header: list[str], rows: list[list[str]]) -> None:
    console = Console(highlight=False)
    console.width = console.width if console.is_terminal else 400
    table = Table(box=None, pad_edge=False, header_style="dim")
    for name in header:
        table.add_column(Text(printable(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console.print(Text(printable(title), style="bold"), table, "")
