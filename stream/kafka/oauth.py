"""Tokens for SASL OAUTHBEARER, by OAuth's client credentials grant (RFC 6749, section 4.4)."""

import base64
import logging
import time
from functools import cache
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import quote_plus

import aiohttp
import msgspec
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError
from pydantic import SecretStr

from moodstream.stream.kafka.tls import client_context
from moodstream.stream.settings import KafkaSettings

log = logging.getLogger(__name__)

REQUEST_SECONDS = 10
RETRY_SECONDS = 1
# A token that the broker has stopped accepting is not offered for longer than this.
LONGEST_REUSE_SECONDS = 300
_PASSING_STATUSES = {408, 429}


class NoToken(KafkaConnectionError):
    """A connection error, which aiokafka's running clients outlast by trying again."""


class TokenRefused(NoToken):
    """Another try will not help."""


class _Client(NamedTuple):
    url: str
    name: str
    secret: SecretStr
    scope: str
    audience: str
    extensions: str
    ca_file: Path | None


class _Answer(msgspec.Struct):
    access_token: Annotated[str, msgspec.Meta(pattern=r"^[!-~]+$")]
    expires_in: float | None = None


class _Refusal(msgspec.Struct):
    # Its code alone, since a server's own words may repeat the secret.
    error: Annotated[str, msgspec.Meta(pattern=r"^(invalid|unauthorized|unsupported|access)_\w+$")]


class TokenSource(AbstractTokenProvider):
    """Holds nothing of an event loop, since Faust's threads call it from their own."""

    def __init__(self, client: _Client) -> None:
        self._client = client
        self._token, self._renew_at, self._expires_at = "", 0.0, 0.0
        self._failure: NoToken | None = None
        # The identity provider often has a public certificate where the brokers have a private one.
        self._trust = client_context()
        if client.ca_file:
            self._trust.load_verify_locations(client.ca_file)

    async def token(self) -> str:
        # By the wall clock, which also runs while the machine sleeps.
        if time.time() >= self._renew_at:
            await self._renew()
        if self._failure and time.time() >= self._expires_at:
            raise type(self._failure)(*self._failure.args)
        return self._token

    def extensions(self) -> dict[str, str]:
        pairs = (part.partition("=") for part in self._client.extensions.split(",") if part)
        return {name: value for name, _, value in pairs}

    async def _renew(self) -> None:
        started = time.time()
        try:
            answer = await self._request()
        except NoToken as error:
            if self._token and not self._failure:
                log.warning("Kafka's token cannot be renewed for now: %s", *error.args)
            self._failure, self._renew_at = error, time.time() + RETRY_SECONDS
            return
        life = answer.expires_in or LONGEST_REUSE_SECONDS
        self._token, self._expires_at, self._failure = answer.access_token, started + life, None
        self._renew_at = started + min(life / 2, LONGEST_REUSE_SECONDS)

    async def _request(self) -> _Answer:
        status, body = await self._post()
        if status == 200:
            try:
                return msgspec.json.decode(body, type=_Answer, strict=False)
            except ValueError:
                raise TokenRefused("--oauth-token-url answered without an access token") from None
        if status >= 500 or status in _PASSING_STATUSES:
            raise NoToken(f"--oauth-token-url answered HTTP {status}")
        try:
            code = f" ({msgspec.json.decode(body, type=_Refusal).error})"
        except ValueError:
            code = ""
        raise TokenRefused(
            f"--oauth-token-url answered HTTP {status}{code}. Check it, the client's id in "
            "--sasl-username, its secret in MOODSTREAM_SASL_PASSWORD, and --oauth-scope"
        )

    async def _post(self) -> tuple[int, bytes]:
        client = self._client
        form = {"scope": client.scope, "audience": client.audience}
        form = {"grant_type": "client_credentials"} | {k: v for k, v in form.items() if v}
        login = f"{quote_plus(client.name)}:{quote_plus(client.secret.get_secret_value())}"
        headers = {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
        timeout = aiohttp.ClientTimeout(total=REQUEST_SECONDS)
        try:
            async with (
                aiohttp.ClientSession(
                    headers=headers, timeout=timeout, trust_env=client.url.startswith("https")
                ) as session,
                session.post(
                    client.url, data=form, ssl=self._trust, allow_redirects=False
                ) as response,
            ):
                return response.status, await response.read()
        except aiohttp.ClientConnectorCertificateError:
            raise TokenRefused(
                "the certificate of --oauth-token-url is not trusted. See --tls-ca-file"
            ) from None
        except (aiohttp.ClientError, OSError) as error:
            raise NoToken(f"--oauth-token-url gave {type(error).__name__}") from None


_shared_source = cache(TokenSource)


def token_source(settings: KafkaSettings) -> TokenSource | None:
    """One for all of a process's clients, so that they share a token."""
    if not settings.oauth_token_url:
        return None
    return _shared_source(
        _Client(
            settings.oauth_token_url,
            settings.sasl_username,
            settings.sasl_password,
            settings.oauth_scope,
            settings.oauth_audience,
            settings.oauth_extensions,
            settings.tls_ca_file,
        )
    )
