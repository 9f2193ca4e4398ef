"""A connection that knows how its SASL login went, and how long that lasts."""

import math
import time
from typing import Any

from aiokafka.conn import AIOKafkaConnection, CloseReason
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.admin import SaslAuthenticateRequest

# Of a session's life. The rest is for the requests that are under way.
USED_SHARE = 2 / 3


class TokenRejected(KafkaConnectionError):
    """A connection error, which aiokafka's running clients outlast by trying again."""


class Connection(AIOKafkaConnection):
    """A broker cuts off a request that comes after the session's end, such as a token's expiry.

    aiokafka cannot log in again (KIP-368), so this asks its client for a new connection in time.
    """

    _retire_at = math.inf

    def send(self, request: Any, expect_response: bool = True) -> Any:
        # uvloop refuses a closed socket with a RuntimeError, which no client would try again.
        if self._writer and self._writer.is_closing():
            self.close(CloseReason.CONNECTION_BROKEN)
        sending = super().send(request, expect_response)
        return self._log_in(sending) if isinstance(request, SaslAuthenticateRequest) else sending

    def connected(self) -> bool:
        """The client asks before each request, and forgets a connection that says no."""
        if time.monotonic() < self._retire_at:
            return super().connected()
        if self._requests:
            self._loop.call_later(self._request_timeout, self.close)
        elif not self._loop.is_closed():
            self.close()
        return False

    async def _log_in(self, sending: Any) -> Any:
        answer = await sending
        # A good token gets an empty answer (RFC 7628). aiokafka takes any for a success.
        if self._sasl_mechanism == "OAUTHBEARER" and answer.sasl_auth_bytes:
            raise TokenRejected(
                "Kafka rejected the OAuth token. Check that the cluster trusts its issuer, and "
                "--oauth-scope, --oauth-audience and --oauth-extensions"
            )
        if life_ms := getattr(answer, "session_lifetime_ms", 0):
            self._retire_at = time.monotonic() + USED_SHARE * life_ms / 1000
        return answer
