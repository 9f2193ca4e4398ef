"""Logs as JSON Lines on standard error."""

import json
import logging
from datetime import UTC, datetime


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        return json.dumps(fields)


def _is_not_about_a_missing_topic(record: logging.LogRecord) -> bool:
    """aiokafka repeats these many times a second, and the topic watch says it once."""
    message = record.getMessage()
    return "not found in cluster" not in message and "UnknownTopicOrPartition" not in message


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("moodstream").setLevel(logging.INFO)
    # Faust logs each step of our subclasses under their modules' names.
    for name in ("agents", "faust_overrides"):
        logging.getLogger(f"moodstream.stream.service.{name}").setLevel(logging.WARNING)
    for name in ("cluster", "consumer.fetcher", "consumer.group_coordinator"):
        logging.getLogger(f"aiokafka.{name}").addFilter(_is_not_about_a_missing_topic)
    # Faust warns of every late timer, which a busy CPU makes constant.
    for name in ("faust", "mode"):
        logging.getLogger(name).setLevel(logging.ERROR)
