"""Settings. Each is a flag and a `MOODSTREAM_` environment variable."""

import hashlib
import re
from contextlib import suppress
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    DirectoryPath,
    Field,
    FilePath,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict
from yarl import URL

from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.terms import Terms
from moodstream.models.spec import Precision
from moodstream.stream.trends.settings import KafkaName, TrendOptions, TrendTopics


def split_address(address: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):(\d{1,5})", address.strip())
    if not match or int(match[3]) > 65535:
        raise ValueError("expected HOST:PORT")
    return match[1] or match[2], int(match[3])


def as_text(value: object) -> str:
    """A setting as its environment variable holds it."""
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)


def _check_redis_url(url: str) -> None:
    # Here, because every model process reads settings, and none needs Redis.
    from redis import RedisError
    from redis.asyncio import ConnectionPool

    try:
        ConnectionPool.from_url(url).make_connection()
    except (ValueError, TypeError, RedisError):
        # Not the library's message, which may quote the password.
        raise ValueError("expected redis[s]://[USER:PASSWORD@]HOST:PORT/DB, URL-encoded") from None


def _check_http_url(address: str) -> None:
    with suppress(ValueError):
        if (url := URL(address)).scheme in ("http", "https") and url.host and not url.user:
            return
    raise ValueError("expected https://HOST/PATH, with no login in it")


def _check_extension(pair: str) -> None:
    if not re.fullmatch(r"(?!auth=)[A-Za-z]+=[ -~]+", pair):
        raise ValueError("expected NAME=VALUE, such as logicalCluster=lkc-abc123")


def _checked_by(check: Any, *, listed: bool = False) -> AfterValidator:
    def validate(value: str) -> str:
        parts = [part.strip() for part in value.split(",")] if listed else [value]
        for part in parts if value else ():
            check(part)
        return ",".join(parts)

    return AfterValidator(validate)


_STREAM = r"(public(:local|:remote)?|#\w+)"
Address = Annotated[str, _checked_by(split_address)]
TermList = Annotated[str, _checked_by(Terms)]


class Settings(BaseSettings, FeedOptions):
    model_config = SettingsConfigDict(env_prefix="MOODSTREAM_", hide_input_in_errors=True)


class KafkaSettings(Settings, TrendTopics):
    brokers: Annotated[str, _checked_by(split_address, listed=True)] = Field(
        "localhost:9092", min_length=1, description="Kafka brokers: HOST:PORT, comma-separated."
    )
    security_protocol: Literal["auto", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = Field(
        "auto", description="auto uses TLS if there is a username or a --tls-* file."
    )
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = Field(
        "PLAIN", description="How to log in to Kafka."
    )
    sasl_username: str = Field("", description="Kafka's user, or the OAuth client's id.")
    sasl_password: SecretStr = Field(SecretStr(""), description="Best given as the variable.")
    oauth_token_url: Annotated[str, _checked_by(_check_http_url)] = Field(
        "", description="Where OAUTHBEARER gets its tokens."
    )
    oauth_scope: str = Field("", description="The token's scopes, space-separated.")
    oauth_audience: str = Field("", description="Its audience, if the provider asks for one.")
    oauth_extensions: Annotated[str, _checked_by(_check_extension, listed=True)] = Field(
        "", description="SASL extensions: NAME=VALUE, comma-separated."
    )
    tls_ca_file: FilePath | None = Field(None, description="PEM; by default the system's CAs.")
    tls_cert_file: FilePath | None = Field(None, description="A client certificate, as PEM.")
    tls_key_file: FilePath | None = Field(None, description="Its key, if not in the same file.")
    posts_topic: KafkaName = Field("posts", description="Input topic.")
    videos_topic: KafkaName = Field("videos", description="Input topic for video.")
    sentiment_topic: KafkaName = Field("sentiment", description="Topic for results.")
    errors_topic: KafkaName = Field("sentiment-errors", description="Topic for rejected records.")
    deletes_topic: KafkaName = Field("sentiment-deletes", description="Topic for deleted posts.")
    group: KafkaName = Field("moodstream", description="The consumer group that workers share.")
    media_folder: DirectoryPath | None = Field(
        None, description="The only folder in which a worker opens a record's `path`."
    )
    partitions: int = Field(6, gt=0, description="Partitions of a topic that moodstream creates.")
    replicas: int = Field(
        0, ge=0, lt=2**15, description="Its replicas; 0 takes three, or one for each broker."
    )

    @property
    def topics(self) -> list[str]:
        return [value for name, value in self if name.endswith("_topic")]

    @property
    def protocol(self) -> str:
        if self.security_protocol != "auto":
            return self.security_protocol
        if self.sasl_username:
            return "SASL_SSL"  # a password travels in the clear only if that is asked for
        return "SSL" if self.tls_ca_file or self.tls_cert_file else "PLAINTEXT"

    @model_validator(mode="after")
    def _security_is_complete(self) -> Self:
        sasl = (self.protocol.startswith("SASL"), self.sasl_username, self.sasl_password)
        if any(sasl) and not all(sasl):
            raise ValueError(
                "SASL needs --sasl-username, MOODSTREAM_SASL_PASSWORD and a protocol with SASL"
            )
        if (self.tls_ca_file or self.tls_cert_file) and not self.protocol.endswith("SSL"):
            raise ValueError(f"--security-protocol {self.protocol} would ignore the --tls-* files")
        if self.tls_key_file and not self.tls_cert_file:
            raise ValueError("--tls-key-file needs --tls-cert-file")
        return self

    @model_validator(mode="after")
    def _oauth_is_complete(self) -> Self:
        needed = (self.sasl_mechanism == "OAUTHBEARER", self.oauth_token_url)
        extras = (self.oauth_scope, self.oauth_audience, self.oauth_extensions)
        if any((*needed, *extras)) and not all((*needed, self.sasl_username)):
            raise ValueError(
                "OAuth needs --sasl-mechanism OAUTHBEARER, --oauth-token-url, the client's id as "
                "--sasl-username and its secret as MOODSTREAM_SASL_PASSWORD"
            )
        url = URL(self.oauth_token_url)
        in_the_clear = url.scheme == "http" and url.host not in ("localhost", "127.0.0.1", "::1")
        if in_the_clear and self.protocol != "SASL_PLAINTEXT":
            raise ValueError("--oauth-token-url must be https://, since the secret is sent there")
        return self

    @model_validator(mode="after")
    def _topics_differ(self) -> Self:
        if len(set(self.topics)) < len(self.topics):
            raise ValueError("each topic needs a name of its own")
        return self


class ScoringSettings(Settings):
    post_model: str = Field(
        "shipped", min_length=1, description="shipped, large, a model folder or a hub name."
    )
    video_model: str = Field("shipped", min_length=1, description="Likewise for video.")
    device: str = Field(
        "auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$", description="auto, cpu, cuda or cuda:N."
    )
    precision: Precision = Field("auto", description="auto takes the device's fastest.")
    threads: int = Field(0, ge=0, description="CPU threads for a model; 0 takes every core.")
    batch_size: int = Field(256, gt=0, description="Most posts in a batch.")
    model_timeout_seconds: float = Field(
        120, gt=0, description="A model process that idles or computes this long is restarted."
    )
    image_text: bool = Field(True, description="Read the words in pictures.")
    see_every_picture: bool = Field(
        False, description="Let pictures move the score where the words have settled the label."
    )
    terms: TermList = Field("", description="Terms to watch, such as: acme|@acmehelp,#launch")
    allowed_networks: Annotated[str, _checked_by(ip_network, listed=True)] = Field(
        "", description="Non-public networks that media URLs may reach, such as 10.1.0.0/16."
    )


class StoreSettings(KafkaSettings, ScoringSettings):
    store: SecretStr | None = Field(
        None,
        description="A SQLite file, or postgresql://... By default a file in your data folder. "
        "Empty keeps no history.",
    )
    keep_days: float = Field(400, gt=0, le=36_500, description="From when a post was stored.")
    keep_unnamed_days: float = Field(
        30, gt=0, le=36_500, description="Likewise, if there are terms and it names none."
    )
    store_max_gb: float = Field(20, gt=0, description="Past this, the oldest posts are dropped.")
    excerpt_chars: int | None = Field(
        None, ge=0, description="Keep only so much of a post's words; 0 keeps none."
    )

    @property
    def keeps_history(self) -> bool:
        return self.store is None or bool(self.store.get_secret_value())

    @property
    def store_location(self) -> str:
        if self.store is not None:
            return self.store.get_secret_value()
        brokers = sorted(self.brokers.replace("127.0.0.1:", "localhost:").split(","))
        cluster = hashlib.sha256(ascii([brokers, self.mentions_topic]).encode()).hexdigest()[:8]
        return str(user_data_path("moodstream") / f"{self.group[:100]}-{cluster}.sqlite")

    @field_validator("store")
    @classmethod
    def _store_is_of_a_known_kind(cls, store: SecretStr | None) -> SecretStr | None:
        scheme, mark, rest = (store.get_secret_value() if store else "").partition("://")
        if scheme == "sqlite" and mark:
            return SecretStr(rest.removeprefix("/"))
        if mark and scheme.partition("+")[0] not in ("postgresql", "postgres"):
            raise ValueError("expected a file's path, or postgresql://USER:PASSWORD@HOST/DATABASE")
        return store


class WorkerSettings(StoreSettings, TrendOptions):
    result_text: bool = Field(False, description="Give each post's text back in its result.")
    processes: int = Field(1, gt=0, le=256, description="Workers to run, spread over the GPUs.")
    batch_wait_seconds: float = Field(0.03, gt=0, description="How long posts gather into a batch.")
    session_seconds: float = Field(
        10, ge=6, le=300, description="Kafka reassigns a silent worker's partitions after this."
    )
    stall_seconds: float = Field(
        300, gt=0, description="A worker with lag and no progress for this long exits."
    )
    redis_url: Annotated[str, _checked_by(_check_redis_url)] = Field(
        "redis://localhost:6379/0", description="The cache; empty turns it off."
    )
    cache_seconds: int = Field(86_400, gt=0, description="How long a cached result lasts.")
    http: Address = Field(
        "127.0.0.1:9464", min_length=1, description="Serves /metrics, /healthz and /readyz."
    )


class IngestSettings(KafkaSettings):
    terms: TermList = Field("", description="Publish only posts with one of these terms.")
    languages: str = Field(
        "",
        pattern=r"^( *[a-zA-Z]{2,3}(-\w+)* *(,|$))*$",
        description="Pass over posts marked as in none of these, such as en,de.",
    )
    cursor_file: Path | None = Field(None, description="By default in your user state folder.")


class BlueskySettings(IngestSettings):
    jetstream_url: str = Field(
        "wss://jetstream.us-east.bsky.network/xrpc/network.bsky.jetstream.subscribeEvents",
        description="A Jetstream server; one of version 1 ends in /subscribe.",
    )


class MastodonSettings(IngestSettings):
    mastodon_server: str = Field("mastodon.social", description="The server of your account.")
    mastodon_token: SecretStr = Field(
        SecretStr(""), description="Required: your account's token, with read:statuses."
    )
    mastodon_stream: str = Field(
        "auto",
        pattern=rf"^(auto|{_STREAM}(, *{_STREAM})*)$",
        description="public, public:local, public:remote or #hashtags, comma-separated. auto is "
        "public, or the hashtags of --terms if the server has turned that off.",
    )
