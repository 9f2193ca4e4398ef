"""The settings of trends, which `KafkaSettings` and `WorkerSettings` take in."""

from typing import Annotated

from pydantic import BaseModel, Field

KafkaName = Annotated[str, Field(pattern=r"^[a-zA-Z0-9._-]{1,249}$")]


class TrendTopics(BaseModel):
    trends_topic: KafkaName = Field("sentiment-trends", description="Topic for windows and alerts.")
    mentions_topic: KafkaName = Field("sentiment-mentions", description="The trends' own log.")


class TrendOptions(BaseModel):
    trend_seconds: int = Field(60, gt=0, le=86_400, description="The length of a trend window.")
    trend_grace_seconds: int = Field(5, gt=0, description="How long a window waits for late posts.")
