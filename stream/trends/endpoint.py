"""One place that alerts are sent to, through Apprise."""

import hashlib
import logging
import re

from apprise import Apprise, NotifyFormat, NotifyType

from moodstream.feeds.unicode import printable
from moodstream.stream.trends.records import Alert

# Their messages quote the URL, which holds the secret.
for _name in ("apprise", "urllib3"):
    logging.getLogger(_name).propagate = False
    logging.getLogger(_name).addHandler(logging.NullHandler())

_LINK = re.compile(r"(?:[a-z][a-z0-9+.-]{0,20}://|\bwww\.|\bmailto:)\S*", re.IGNORECASE)
# Chat programs make a link of a bare host name or address too.
_DOT_IN_HOST = re.compile(r"(?<=\w)\.(?=[^\W\d_]{2}|\d+\.\d)|(?<=[a-z0-9])[。．](?=[a-z]{2})", re.I)
_ENTITY = re.compile(r"&(?=#?\w+;)")
_LOOK_ALIKES = str.maketrans("@<>[]*_~`|\\", "＠‹›()∗＿∼'¦∖")


class Endpoint:
    def __init__(self, url: str, number: int) -> None:
        self._apprise = Apprise()
        if not self._apprise.add(url):
            raise ValueError(
                f"URL {number} is not one that Apprise knows, such as json://host/path"
            )
        self.name = f"--notify {number} ({self._apprise[0].service_name})"
        self.digest = hashlib.sha256(url.encode()).hexdigest()[:8]

    def send(self, alert: Alert) -> bool:
        """Blocks for as long as the endpoint's timeouts allow."""
        kind = NotifyType.WARNING if alert.direction == "negative" else NotifyType.SUCCESS
        title, body = message(alert)
        return bool(self._apprise.notify(body, title, kind, body_format=NotifyFormat.TEXT))


def message(alert: Alert) -> tuple[str, str]:
    """A title and a body."""
    since = alert.since or alert.start
    lines = [f"{alert.posts:,} posts from {since:%Y-%m-%d %H:%M:%S} to {alert.end:%H:%M:%S} UTC"]
    if alert.phrases:
        lines.append("Phrases: " + ", ".join(f"“{inert(phrase)}”" for phrase in alert.phrases))
    for example in alert.examples:
        copies = f" (×{example.copies:,})" if example.copies > 1 else ""
        lines.append(f"• “{inert(example.text)}”{copies}")
    return f"{inert(alert.term)} {alert.change}", "\n".join(lines)


def inert(text: str) -> str:
    """It reads the same, but is no mention, link or markup in any chat or mail program."""
    text = _LINK.sub("(link)", printable(text)).translate(_LOOK_ALIKES)
    return _DOT_IN_HOST.sub("(.)", _ENTITY.sub("＆", text))
