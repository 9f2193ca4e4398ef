"""Figures as Markdown tables, ready for the docs."""

from moodstream.train.report import as_figure

Figures = tuple[dict[str, float], dict[str, tuple[float, float]]]  # values, and their intervals


def print_findings(title: str, rows: dict[str, Figures]) -> None:
    columns = list(next(iter(rows.values()))[0])
    print(f"| {title} | {' | '.join(columns)} |\n" + "| --- " * (len(columns) + 1) + "|")
    for name, (values, intervals) in rows.items():
        cells = (as_figure(values[c], intervals[c]) for c in columns)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
