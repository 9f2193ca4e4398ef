"""Who may ask what: the token, and the rules that keep other sites out of the user's browser."""

import hmac
import re
import time

from prometheus_client import Counter, Histogram
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from yarl import URL

from moodstream.web.settings import ServeSettings, is_loopback

COOKIE = "moodstream"
_OPEN = ("/healthz", "/login", "/static/app.css", "/static/app.js")
_PROGRAMS = ("/v1/", "/openapi.json", "/metrics")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
REQUESTS = Counter("moodstream_http_requests_total", "Answers, by route.", ["route", "status"])
SECONDS = Histogram("moodstream_http_duration_seconds", "Until an answer begins.", ["route"])


def refusal(status: int, code: str, message: str, **headers: str) -> Response:
    return JSONResponse({"error": {"code": code, "message": message}}, status, headers)


def session_of(token: str) -> str:
    """What the cookie holds, so that the browser does not keep the token itself."""
    return hmac.digest(token.encode(), b"session", "sha256").hex()


def matches(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode(errors="replace"))


class Guard:
    def __init__(self, app: ASGIApp, settings: ServeSettings) -> None:
        self._app, self._token = app, settings.token.get_secret_value()
        self._most_bytes = settings.max_record_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received, started = 0, time.monotonic()

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > self._most_bytes:
                raise HTTPException(413, self._too_large)
            return message

        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
                route = getattr(scope.get("route"), "path", "other")
                REQUESTS.labels(route, message["status"]).inc()
                SECONDS.labels(route).observe(time.monotonic() - started)
            await send(message)

        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        return await (self._refusal(Request(scope)) or self._app)(scope, limited, guarded)

    @property
    def _too_large(self) -> str:
        return f"the request is over the limit of {self._most_bytes:,} bytes"

    def _refusal(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "")
        # Another site can point its own name at this machine, and is then the same origin.
        if not self._token and not is_loopback(re.sub(r":\d*$", "", host)):
            return refusal(403, "forbidden", "without a token, only localhost may be asked for")
        if site := headers.get("sec-fetch-site"):
            is_foreign = site not in ("same-origin", "none")
        else:
            is_foreign = headers.get("origin", f"//{host}").partition("//")[2] != host
        is_visit = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        if is_foreign and not is_visit:
            return refusal(403, "forbidden", "another site may not use this")
        if self._token and path not in _OPEN and not self._is_known(request):
            if path.startswith(_PROGRAMS) or request.method != "GET":
                needed = {"WWW-Authenticate": "Bearer"}
                return refusal(401, "unauthorized", "send `Authorization: Bearer TOKEN`", **needed)
            wanted = f"{path}?{request.scope['query_string'].decode('latin-1')}"
            return RedirectResponse(str(URL("/login").with_query(back=wanted)), 303)
        if (size := headers.get("content-length", "")).isdecimal() and int(size) > self._most_bytes:
            return refusal(413, "limit_exceeded", self._too_large)
        return None

    def _is_known(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return matches(given.strip(), self._token)
        return matches(request.cookies.get(COOKIE, ""), session_of(self._token))
