"""One place that alerts are sent to, through Apprise."""

import hashlib
import logging
import re
import threading
import time
from typing import Any, Literal

from apprise import Apprise, NotifyFormat, NotifyType, OverflowMode, URLBase

from moodstream.feeds.unicode import printable
from moodstream.records.trends import Alert

# Apprise's own 4 s is less than many a webhook takes to say that it has the message.
ANSWER_SECONDS = 15.0

Outcome = Literal["sent", "failed", "unanswered"]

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
    def __init__(self, url: str, number: int, app_url: str = "") -> None:
        self._app_url = app_url.rstrip("/")
        if (service := Apprise.instantiate(url)) is None:
            raise ValueError(
                f"URL {number} is not one that Apprise knows, such as json://host/path"
            )
        self.name = f"--notify {number} ({service.service_name})"
        self.digest = hashlib.sha256(url.encode()).hexdigest()[:8]
        self._service, self._sending = service, threading.Lock()
        if service.overflow_mode == OverflowMode.UPSTREAM:  # which leaves the service to refuse it
            service.overflow_mode = OverflowMode.TRUNCATE
        if service.socket_read_timeout == URLBase.socket_read_timeout:
            service.socket_read_timeout = ANSWER_SECONDS

    def send(self, alert: Alert, reached: set[object]) -> Outcome:
        kind = NotifyType.WARNING if alert.direction == "negative" else NotifyType.SUCCESS
        title, body = message(alert)
        # First, so that a service which cuts the message keeps it.
        link = f"{self._app_url}{alert.path}\n" if self._app_url else ""
        return self.send_text(title, link + body, reached, kind)

    def send_text(
        self, title: str, body: str, reached: set[object], kind: NotifyType = NotifyType.INFO
    ) -> Outcome:
        """Blocks for as long as the endpoint's timeouts allow.

        `reached` holds the recipients who have this message. They are passed over, and it grows.
        """
        service: Any = self._service

        def is_delivered(key: object, per_message: bool = False) -> bool:
            return service._slot(key, per_message) in reached

        def mark_delivered(key: object, per_message: bool = False) -> None:
            reached.add(service._slot(key, per_message))

        with self._sending:
            # Apprise keeps this record only within one call, whose retries end within minutes.
            service.is_delivered, service.mark_delivered = is_delivered, mark_delivered
            started = time.monotonic()
            if Apprise(service).notify(body, title, kind, body_format=NotifyFormat.TEXT):
                return "sent"
        waited = time.monotonic() - started
        return "unanswered" if waited >= service.socket_read_timeout else "failed"


def message(alert: Alert) -> tuple[str, str]:
    """A title and a body."""
    since = alert.since or alert.start
    until = f"{alert.end:%Y-%m-%d %H:%M:%S}".removeprefix(f"{since:%Y-%m-%d} ")
    lines = [f"{alert.posts:,} posts from {since:%Y-%m-%d %H:%M:%S} to {until} UTC"]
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
