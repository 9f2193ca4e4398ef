"""The scored posts that a report is made of, wherever they came from."""

from dataclasses import dataclass, field
from datetime import datetime

import msgspec

from moodstream.errors import StartupError
from moodstream.feeds.terms import Terms
from moodstream.records.trends import Alert
from moodstream.stream.trends.mentions import Verdicts

ALL_POSTS = "All posts"  # the one term of a report without any


class Heard(msgspec.Struct, gc=False):
    id: str
    time: datetime | None
    verdicts: Verdicts
    text: str  # an excerpt; empty if there is none to show
    feelings: list[str] | None


@dataclass
class Hearing:
    source: str
    posts: list[Heard]
    terms: Terms
    alerts: list[Alert] | None = None  # None if they are still to be found
    notes: list[str] = field(default_factory=list)  # what the reader should know of the figures

    def narrow(self, first: datetime | None, end: datetime | None) -> None:
        """To the posts and alerts from `first` to before `end`."""
        if not (first or end):
            return

        def within(time: datetime | None) -> bool:
            return bool(time and (not first or first <= time) and (not end or time < end))

        self.posts = [post for post in self.posts if within(post.time)]
        self.alerts = self.alerts and [alert for alert in self.alerts if within(alert.start)]
        if not self.posts:
            raise StartupError(f"no post of {self.source} is dated within --since and --until")
