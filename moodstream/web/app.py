"""The application, and how each kind of error is answered."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from moodstream.errors import BadQuery, QueryTooSlow, StartupError
from moodstream.records.scored import storable
from moodstream.web import api, changes, pages
from moodstream.web.guard import Guard, refusal
from moodstream.web.rendering import error_page
from moodstream.web.scoring import Intake
from moodstream.web.services import Services

_CODES = {
    400: "bad_request",
    404: "not_found",
    413: "limit_exceeded",
    429: "overloaded",
    503: "unavailable",
}


def build_app(services: Services) -> FastAPI:
    @asynccontextmanager
    async def running(app: FastAPI) -> AsyncIterator[None]:
        async with services.running(), app.state.intake.closing:
            yield

    app = FastAPI(
        title="moodstream",
        version=version("moodstream"),
        lifespan=running,
        docs_url=None,  # their pages fetch scripts from other sites
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.services, app.state.intake = services, Intake(services)
    app.include_router(api.router)
    for router in (pages.router, changes.router):
        app.include_router(router, include_in_schema=False)
    for kind in (StartupError, HTTPException, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _answer_error)
    app.add_middleware(Guard, settings=services.settings)
    _complete(app.openapi(), has_token=bool(services.settings.token))
    return app


def _complete(document: dict[str, Any], *, has_token: bool) -> None:
    components = document.setdefault("components", {})
    components["schemas"] = components.get("schemas", {}) | api.SCHEMAS
    if has_token:
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]


def _answer_error(request: Request, error: Exception) -> Response:
    headers: Any = {}
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers or {}
    elif isinstance(error, RequestValidationError):
        faults = (f"`{fault['loc'][-1]}`: {fault['msg']}" for fault in error.errors()[:5])
        status, message = 400, "; ".join(faults)
    else:
        is_theirs = isinstance(error, BadQuery | ClientDisconnect) and not isinstance(
            error, QueryTooSlow
        )
        status, message = 400 if is_theirs else 503, str(error)
    if request.url.path.startswith("/v1/") or "text/html" not in request.headers.get("accept", ""):
        return refusal(status, _CODES.get(status, "refused"), storable(message), **headers)
    return error_page(request, status, message)
