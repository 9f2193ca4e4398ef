"""The settings of trends, which `KafkaSettings` and `WorkerSettings` take in."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, SecretStr

KafkaName = Annotated[str, Field(pattern=r"^[a-zA-Z0-9._-]{1,249}$")]


def notify_urls(listing: SecretStr) -> list[str]:
    """A comma parts two URLs only before a scheme, since one may list several recipients."""
    parts = re.split(r"\s+|,+(?=\s|\w+://)", listing.get_secret_value())
    return list(dict.fromkeys(filter(None, parts)))


def _check_notify(listing: SecretStr) -> SecretStr:
    for number, url in enumerate(notify_urls(listing), start=1):
        from moodstream.stream.trends.endpoint import Endpoint  # Apprise is slow to import

        Endpoint(url, number)
    return listing


class TrendTopics(BaseModel):
    trends_topic: KafkaName = Field("sentiment-trends", description="Topic for windows and alerts.")
    mentions_topic: KafkaName = Field(
        "sentiment-mentions", description="Topic of scored posts, for stores."
    )


class TrendOptions(BaseModel):
    trend_seconds: int = Field(60, gt=0, le=86_400, description="The length of a trend window.")
    trend_grace_seconds: int = Field(5, gt=0, description="How long a window waits for late posts.")
    app_url: str = Field(
        "", pattern=r"^(https?://\S+)?$", description="Where `serve` is reached; alerts link to it."
    )
    notify: Annotated[SecretStr, AfterValidator(_check_notify)] = Field(
        SecretStr(""),
        description="An Apprise URL for alerts, such as slack://... Repeatable.",
        json_schema_extra={"repeatable": True},
    )
