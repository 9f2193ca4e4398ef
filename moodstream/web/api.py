"""The HTTP API."""

from typing import Any

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

from moodstream.errors import BadQuery
from moodstream.feeds.posts import Post, to_json
from moodstream.records.results import Failure, Notice, Result, VideoResult
from moodstream.records.trends import Alert
from moodstream.report.building import MOST_EXPLAINED
from moodstream.report.data import Report
from moodstream.store import corrections, search
from moodstream.store.alerts import find_alerts, kept_alerts
from moodstream.store.themes import with_reasons
from moodstream.web.scoring import Published, records_in
from moodstream.web.services import Shared
from moodstream.web.view import Asked

router = APIRouter()


class Mentions(msgspec.Struct):
    rows: list[search.Mention]
    next: str | None


class Alerts(msgspec.Struct):
    alerts: list[Alert]


class Problem(msgspec.Struct):
    """Why a request as a whole was refused."""

    error: Notice


class Correction(BaseModel):
    id: str = Field(max_length=2000)
    term: str | None = Field(None, max_length=300, description="Needed if the post has several.")
    label: str | None = Field(None, max_length=300)
    irrelevant: bool = False
    undo: bool = Field(False, description="Go back to the model's verdict.")


_CLASSES = (Post, Result, VideoResult, Failure, Published, Mentions, Alerts, Report, Problem)
SCHEMAS = msgspec.json.schema_components(_CLASSES, ref_template="#/components/schemas/{name}")[1]


def _content(*classes: type, several: bool = False) -> dict[str, Any]:
    one = [{"$ref": f"#/components/schemas/{kind.__name__}"} for kind in classes]
    many = [{"type": "array", "items": {"anyOf": one} if one[1:] else one[0]}] if several else []
    return {
        "content": {"application/json": {"schema": {"anyOf": [*one, *many]} if many else one[0]}}
    }


def _answers(*classes: type, several: bool = False) -> dict[int | str, Any]:
    problem = _content(Problem) | {"description": "Refused. After 429 and 503, try again."}
    return {200: _content(*classes, several=several), "default": problem}


_POSTS = {"requestBody": _content(Post, several=True) | {"required": True}}


def _json(value: object) -> Response:
    return Response(to_json(value), media_type="application/json")


def _in_its_shape(outputs: list[Any], is_array: bool) -> Response:
    if is_array or outputs[1:]:
        return _json(outputs)
    if isinstance(outputs[0], Failure) and outputs[0].error.code == "invalid_json":
        raise HTTPException(400, outputs[0].error.message)
    return _json(outputs[0])


@router.post(
    "/v1/score",
    responses=_answers(Result, VideoResult, Failure, several=True),
    openapi_extra=_POSTS,
)
async def score(request: Request) -> Response:
    """A result or an error for each post, in the shape that they came in. Nothing is stored."""
    state = request.app.state
    records, is_array = records_in(await request.body(), state.services.settings)
    return _in_its_shape(await state.intake.score(records), is_array)


@router.post(
    "/v1/posts", responses=_answers(Published, Failure, several=True), openapi_extra=_POSTS
)
async def publish(request: Request) -> Response:
    """Publishes posts, and gives each one's id or error once they are safe."""
    state = request.app.state
    records, is_array = records_in(await request.body(), state.services.settings)
    return _in_its_shape(await state.intake.publish(records), is_array)


@router.get("/v1/mentions", responses=_answers(Mentions))
def mentions(services: Shared, view: Asked) -> Response:
    """A row for each stored post and term."""
    wanted = services.filter(view)
    with services.store.reading() as connection:
        found = search.page(connection, wanted, view.sort, view.limit, view.next)
    return _json(Mentions(found.rows, found.next))


@router.get("/v1/report", responses=_answers(Report))
def report(services: Shared, view: Asked) -> Response:
    """A report's data."""
    builder = services.builder(view)
    find_alerts(services.store, builder.terms)
    return _json(builder.whole(services.source, services.embed))


@router.get("/v1/alerts", responses=_answers(Alerts))
def alerts(services: Shared, view: Asked) -> Response:
    """The latest first, of those terms and times. `label` is their direction."""
    wanted = services.builder(view).wanted
    find_alerts(services.store, wanted.terms)
    with services.store.reading() as connection:
        found = kept_alerts(connection, wanted)[::-1]
    found = [
        kept for kept in found if kept.alert.direction in (view.label or [kept.alert.direction])
    ]
    for kept in found[: min(view.limit, MOST_EXPLAINED)]:
        with_reasons(services.store, services.embed, kept)
    return _json(Alerts([kept.alert for kept in found[: view.limit]]))


@router.post("/v1/corrections", responses=_answers(search.Mention))
def correct(services: Shared, correction: Correction) -> Response:
    """Overrules one verdict, and gives the row as it now is."""
    if (correction.label is not None) + correction.irrelevant + correction.undo != 1:
        raise BadQuery("give one of `label`, `irrelevant` and `undo`")
    with services.store.writing() as connection:
        given = correction.id, correction.term, correction.label
        return _json(corrections.correct(connection, *given, undo=correction.undo))


@router.get("/healthz", response_class=Response)
async def health() -> Response:
    return Response("ok\n", media_type="text/plain")


@router.get("/metrics", response_class=Response)
def metrics() -> Response:
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
