"""Settings. Each is a flag and a `MOODSTREAM_` environment variable."""

import re
from ipaddress import ip_network
from typing import Annotated, Any, Self

from pydantic import AfterValidator, DirectoryPath, Field, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from redis.asyncio.connection import parse_url

from feeds.limits import Limits
from models.spec import Precision


def split_address(address: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):(\d{1,5})", address.strip())
    if not match or int(match[3]) > 65535:
        raise ValueError("expected HOST:PORT")
    return match[1] or match[2], int(match[3])


def _checked_by(check: Any, *, listed: bool = False) -> AfterValidator:
    def validate(value: str) -> str:
        parts = [part.strip() for part in value.split(",")] if listed else [value]
        for part in parts if value else ():
            check(part)
        return ",".join(parts)

    return AfterValidator(validate)


KafkaName = Annotated[str, Field(pattern=r"^[a-zA-Z0-9._-]{1,249}$")]


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="MOODSTREAM_")


class KafkaSettings(Settings):
    brokers: Annotated[str, _checked_by(split_address, listed=True)] = Field(
        "localhost:9092", min_length=1, description="Kafka brokers: HOST:PORT, comma-separated."
    )
    posts_topic: KafkaName = Field("posts", description="Input topic.")
    videos_topic: KafkaName = Field("videos", description="Input topic for video.")
    sentiment_topic: KafkaName = Field("sentiment", description="Topic for results.")
    errors_topic: KafkaName = Field("sentiment-errors", description="Topic for rejected records.")
    media_folder: DirectoryPath | None = Field(
        None, description="The only folder in which a worker opens a record's `path`."
    )
    partitions: int = Field(6, gt=0, description="Partitions of a topic that moodstream creates.")

    @property
    def topics(self) -> list[str]:
        return [value for name, value in self if name.endswith("_topic")]

    @model_validator(mode="after")
    def _topics_differ(self) -> Self:
        if len(set(self.topics)) < len(self.topics):
            raise ValueError("each topic needs a name of its own")
        return self


class ScoringSettings(Settings):
    post_model: str = Field("shipped", min_length=1, description="A model folder or a hub name.")
    video_model: str = Field(
        "shipped", min_length=1, description="Likewise for video; or shipped-no-voice."
    )
    device: str = Field(
        "auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$", description="auto, cpu, cuda or cuda:N."
    )
    precision: Precision = Field("auto", description="auto takes the device's fastest.")
    threads: int = Field(0, ge=0, description="CPU threads for a model; 0 takes every core.")
    batch_size: int = Field(256, gt=0, description="Most posts in a batch.")
    model_timeout_seconds: float = Field(
        120, gt=0, description="A model process that is silent this long is restarted."
    )
    allowed_networks: Annotated[str, _checked_by(ip_network, listed=True)] = Field(
        "", description="Non-public networks that media URLs may reach, such as 10.1.0.0/16."
    )


class WorkerSettings(KafkaSettings, ScoringSettings):
    group: KafkaName = Field("moodstream", description="The consumer group that workers share.")
    batch_wait_seconds: float = Field(0.02, gt=0, description="Longest wait for a batch to fill.")
    session_seconds: float = Field(
        10, ge=6, le=300, description="Kafka reassigns a silent worker's partitions after this."
    )
    stall_seconds: float = Field(
        300, gt=0, description="A worker with lag and no progress for this long exits."
    )
    redis_url: Annotated[str, _checked_by(parse_url)] = Field(
        "redis://localhost:6379/0", description="The cache; empty turns it off."
    )
    cache_seconds: int = Field(86_400, gt=0, description="How long a cached result lasts.")
    http: Annotated[str, _checked_by(split_address)] = Field(
        "127.0.0.1:9464", min_length=1, description="Serves /metrics, /healthz and /readyz."
    )
