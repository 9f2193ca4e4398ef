"""Recent windows as a table with sparklines."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from moodstream.feeds.unicode import printable
from moodstream.records.trends import Alert, Trend, TrendWindow

_BARS = "▁▂▃▄▅▆▇█"


class TrendTable:
    def __init__(self, windows: int) -> None:
        self._count = windows
        self._windows: dict[str, dict[datetime, TrendWindow]] = defaultdict(dict)
        self._alerts: dict[str, Alert] = {}

    def add(self, trend: Trend) -> None:
        if isinstance(trend, Alert):
            latest = self._alerts.get(trend.term, trend)
            self._alerts[trend.term] = max(trend, latest, key=lambda alert: alert.start)
            return
        kept = self._windows[trend.term]
        kept[trend.start] = trend
        if len(kept) > self._count:
            del kept[min(kept)]

    @property
    def alerts(self) -> list[Alert]:
        return list(self._alerts.values())

    def __rich__(self) -> Group | Text:
        if not self._windows:
            return Text("No window has closed yet. `moodstream terms list` shows what is counted.")
        newest = max((w for found in self._windows.values() for w in found.values()), key=_end)
        width = max(newest.end - newest.start, timedelta(seconds=1))
        starts = [newest.start - back * width for back in reversed(range(self._count))]
        title = f"{self._count} windows of {width.total_seconds():g} s, to {_clock(newest.end)}"
        table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
        for name in ("term", "posts", "volume", "neg/neu/pos %", "score", "mood"):
            right = name in ("posts", "score")
            table.add_column(name, justify="right" if right else "left", no_wrap=name != "term")
        for term, found in sorted(self._windows.items()):
            table.add_row(Text(printable(term)), *_cells([*map(found.get, starts)]))
        recent = (alert for _, alert in sorted(self._alerts.items()) if alert.start >= starts[0])
        return Group(table, *map(_alert_lines, recent))


def _cells(windows: list[TrendWindow | None]) -> list[Text]:
    most = max((window.posts for window in windows if window), default=0) or 1
    volume = _sparkline(window.posts / most if window else None for window in windows)
    scores = [window.mean_score if window else None for window in windows]
    mood = _sparkline(None if score is None else (score + 1) / 2 for score in scores)
    mix = score = Text()
    if (now := windows[-1]) and now.posts:
        counts = (now.labels.get(label, 0) for label in ("negative", "neutral", "positive"))
        mix = Text("/".join(f"{100 * count / now.posts:.0f}" for count in counts))
        score = Text("" if now.mean_score is None else f"{now.mean_score:+.2f}")
    return [Text(f"{now.posts if now else 0:,}"), volume, mix, score, mood]


def _alert_lines(alert: Alert) -> Group:
    colour = "red" if alert.direction == "negative" else "green"
    lines = [Text(printable(f"{_clock(alert.start)}  {alert.term} {alert.change}"), colour)]
    if alert.phrases:
        lines.append(Text(printable(f"  {' · '.join(alert.phrases)}"), "bold"))
    for example in alert.examples:
        copies = f"×{example.copies:,} " if example.copies > 1 else ""
        text = printable(f"  {copies}“{example.text}”")
        lines.append(Text(text, no_wrap=True, overflow="ellipsis"))
    return Group(*lines)


def _sparkline(shares: Iterable[float | None]) -> Text:
    top = len(_BARS) - 1
    return Text(
        "".join(" " if s is None else _BARS[min(max(round(s * top), 0), top)] for s in shares)
    )


def _end(window: TrendWindow) -> datetime:
    return window.end


def _clock(moment: datetime) -> str:
    local = moment.astimezone()
    return (
        f"{local:%H:%M:%S}" if local.date() == datetime.now().date() else f"{local:%Y-%m-%d %H:%M}"
    )
