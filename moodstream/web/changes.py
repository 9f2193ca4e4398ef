"""The pages that change something, or run a model."""

import asyncio
import base64
import re
from typing import Annotated, Literal
from urllib.parse import unquote

from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.responses import RedirectResponse

from moodstream.errors import BadQuery
from moodstream.feeds.posts import to_json
from moodstream.feeds.terms import Terms
from moodstream.importing import samples
from moodstream.records.scored import storable
from moodstream.store import categories, corrections, previews
from moodstream.store.terms import track, tracked_terms, untrack, watched_definitions
from moodstream.stream.storing.opening import take_terms
from moodstream.stream.trends.term_list import change_terms, with_terms, without_terms
from moodstream.web.guard import COOKIE, matches, session_of
from moodstream.web.rendering import page
from moodstream.web.services import Shared

router = APIRouter()
Field = Annotated[str, Form(max_length=100_000)]
# A path of this site, and nothing that a browser reads as another host.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
SESSION_SECONDS, WRONG_TOKEN_SECONDS = 30 * 86_400, 1


def _back(path: str) -> RedirectResponse:
    return RedirectResponse(path if _OWN_PATH.fullmatch(path) else "/", 303)


def _terms(listing: str) -> Terms:
    try:
        return Terms(storable(listing))
    except ValueError as error:
        raise BadQuery(str(error)) from None


def _lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]


@router.get("/login")
def login_form(request: Request, back: str = "/") -> Response:
    return page(request, "login.html", back=back, was_wrong=False)


@router.post("/login")
async def login(
    request: Request, services: Shared, token: Field = "", back: Field = "/"
) -> Response:
    if not matches(token.strip(), secret := services.settings.token.get_secret_value()):
        await asyncio.sleep(WRONG_TOKEN_SECONDS)
        return page(request, "login.html", status=401, back=back, was_wrong=True)
    is_secure = request.headers.get("origin", "").startswith("https:")
    (response := _back(back)).set_cookie(
        COOKIE, session_of(secret), SESSION_SECONDS, httponly=True, secure=is_secure
    )
    return response


@router.post("/correct")
def correct(
    request: Request, services: Shared, post: Field, to: Field, term: Field = "", back: Field = "/"
) -> Response:
    """`post` is the id, URL-encoded, since a form would change its line breaks."""
    label = None if to in ("irrelevant", "undo") else to
    with services.store.writing() as connection:
        row = corrections.correct(connection, unquote(post), term or None, label, undo=to == "undo")
    return (
        page(request, "post_part.html", row=row, back=back)
        if "x-part" in request.headers
        else _back(back)
    )


@router.get("/terms")
def terms(
    request: Request, services: Shared, definition: str = "", category: str = "", phrases: str = ""
) -> Response:
    """With a `definition` or `phrases`, it shows what they would match."""
    store, preview, matching = services.store, None, None
    if len((wanted := _terms(definition)).names) > 1:
        raise BadQuery("give one term at a time, with | between its spellings")
    with store.reading() as connection:
        tracked = tracked_terms(connection).definitions
        if wanted:
            preview = previews.term_preview(connection, wanted)
    if _lines(phrases):
        matching = previews.category_preview(
            store, services.embed, category or "?", _lines(phrases)
        )
    listed = categories.listed(store)
    return page(
        request,
        "terms.html",
        tracked=tracked,
        categories=listed,
        preview=preview,
        matching=matching,
        has_samples=samples.are_loaded(store),
        definition=definition,
        category=category,
        phrases=phrases,
    )


@router.post("/terms")
async def change_term(
    services: Shared, action: Annotated[Literal["save", "remove"], Form()], definition: Field
) -> Response:
    def in_store() -> None:
        with services.store.writing() as connection:
            if action == "save":
                track(connection, wanted, watched=False)
            else:
                untrack(connection, wanted.names)

    def watched() -> dict[str, str]:
        with services.store.reading() as connection:
            return watched_definitions(connection)

    if not (wanted := _terms(definition)):
        raise BadQuery("give a term")
    is_watched = wanted.names[0] in await asyncio.to_thread(watched)
    if await services.uses_kafka() and (action == "save" or is_watched):
        plan = with_terms(wanted) if action == "save" else without_terms(wanted.names)
        await change_terms(services.settings, plan)
        await take_terms(services.settings, services.store)
    else:
        await asyncio.to_thread(in_store)
    return _back("/terms")


@router.get("/irrelevant")
def irrelevant(request: Request, services: Shared, term: str) -> Response:
    return page(
        request,
        "irrelevant.html",
        found=previews.namesakes(services.store, services.embed, storable(term)),
    )


@router.post("/categories")
def change_category(
    services: Shared,
    action: Annotated[Literal["save", "remove"], Form()],
    category: Field,
    phrases: Field = "",
) -> Response:
    if action == "save":
        categories.change(services.store, {category: _lines(phrases)})
    else:
        categories.change(services.store, {}, [category])
    return _back("/terms")


@router.post("/samples")
async def change_samples(
    services: Shared, action: Annotated[Literal["load", "remove"], Form()]
) -> Response:
    if action == "load":
        await samples.load(services.store, services.settings)
    else:
        await asyncio.to_thread(samples.remove, services.store)
    return _back("/")


@router.get("/try")
def try_form(request: Request) -> Response:
    return page(request, "try.html", text="", names="", result=None)


@router.post("/try")
async def try_post(
    request: Request, text: Field = "", names: Field = "", file: UploadFile | None = None
) -> Response:
    post: dict[str, object] = {
        "text": text,
        "targets": [n.strip() for n in names.split(",") if n.strip()],
    }
    if file and (content := await file.read()):
        medium = {"data": base64.b64encode(content).decode()}
        is_clip = (file.content_type or "").startswith(("video/", "audio/"))
        post |= {"video": medium} if is_clip else {"images": [medium]}
    (result,) = await request.app.state.intake.score([to_json(post)])
    return await asyncio.to_thread(
        page, request, "try.html", text=text, names=names, result=result.to_dict()
    )
