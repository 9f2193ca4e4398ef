"""The settings of `moodstream serve`."""

from ipaddress import ip_address
from typing import Self

from pydantic import Field, SecretStr, model_validator

from moodstream.stream.settings import Address, StoreSettings, split_address


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class ServeSettings(StoreSettings):
    http: Address = Field("127.0.0.1:8400", min_length=1, description="HOST:PORT to listen on.")
    token: SecretStr = Field(
        SecretStr(""), description="Needed beyond loopback. Best given as the variable."
    )
    timezone: str = Field("UTC", description="Of the pages, such as Europe/Paris.")
    query_seconds: float = Field(20, gt=0, description="A query that takes longer is stopped.")
    max_waiting_posts: int = Field(2048, gt=0, description="Past this, scoring answers 429.")

    @model_validator(mode="after")
    def _is_not_open_to_all(self) -> Self:
        if not self.token and not is_loopback(split_address(self.http)[0]):
            raise ValueError(
                f"{self.http} can be reached from other machines; set MOODSTREAM_TOKEN to a long "
                "secret, or listen on 127.0.0.1"
            )
        return self
