"""The pages that only show."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse
from msgspec.structs import asdict
from starlette.background import BackgroundTask

from moodstream.analysis.series import DAY, WEEK
from moodstream.errors import BadQuery
from moodstream.feeds.row_files import write_rows
from moodstream.records.trends import milliseconds
from moodstream.report.building import Builder
from moodstream.report.data import Report
from moodstream.report.page import TEMPLATES, render
from moodstream.report.summary import summary_of
from moodstream.store import categories, counts, search
from moodstream.store.alerts import kept_alerts
from moodstream.store.database import get_state, limit_reads, now_ms
from moodstream.store.filters import Filter
from moodstream.store.labelled import LABELLED_FIELDS, labelled
from moodstream.store.terms import listed_terms
from moodstream.store.themes import with_reasons
from moodstream.web.rendering import instant, page, stamp_of
from moodstream.web.services import Services, Shared
from moodstream.web.view import ALL_TIME, Asked, View

router = APIRouter()
STATIC = Path(__file__).with_name("static")
MOST_ALERTS, ALERT_POSTS = 60, 20


def _with_range(services: Services, view: View) -> View:
    """A feed that is live and has a past opens on its last week, and anything else on all of it."""
    if view.since or view.until:
        return view
    with services.store.reading() as connection:
        first, last = counts.extent(connection, Filter()) or (0, 0)
    is_live = last > now_ms() - 2 * DAY and first < now_ms() - 2 * WEEK
    return view.model_copy(update={"since": "7d" if is_live else ALL_TIME})


def _figures(services: Services, view: View) -> tuple[Builder, Report]:
    builder = services.builder(view)
    builder.add_alerts(report := builder.figures(services.source, quick=True), None, 0)
    return builder, report


def _only_term(builder: Builder) -> int:
    if len(builder.terms) != 1:
        raise BadQuery("name one term")
    return next(iter(builder.terms))


@router.get("/")
def overview(request: Request, services: Shared, view: Asked) -> Response:
    stamp = stamp_of(services)
    with services.store.reading() as connection:
        if not search.page(connection, Filter(), "time", 1).rows:
            return page(request, "empty.html", stamp=stamp)
        recent = kept_alerts(connection, Filter(since_ms=now_ms() - 8 * WEEK))
    builder, report = figures = _figures(services, view := _with_range(services, view))
    report.summary = summary_of(report)
    still_open = [
        kept.alert for kept in reversed(recent) if kept.is_open and kept.term in builder.terms
    ]
    with services.store.reading() as connection:
        latest = search.page(connection, builder.wanted, "time", 5).rows
    return page(
        request, "overview.html", view, figures, stamp=stamp, alerts=still_open[:6], rows=latest
    )


@router.get("/term")
def term(request: Request, services: Shared, view: Asked) -> Response:
    builder, report = figures = _figures(services, view := _with_range(services, view))
    _only_term(builder)
    report.summary = summary_of(report)
    return page(request, "term.html", view, figures, term=report.terms[0])


@router.get("/term/{part}")
def term_part(
    request: Request,
    services: Shared,
    view: Asked,
    part: Literal[
        "negative", "positive", "emotions", "category", "source", "lang", "author", "reach"
    ],
) -> Response:
    """These take longer, and so come after the page."""
    builder = services.builder(view)
    term = _only_term(builder)
    report = builder.totals(services.source)
    own, found = report.terms[0], []
    if part == "negative" or part == "positive":
        own.themes[part] = services.themes(view, builder, term, part)
    elif part == "emotions":
        own.emotions = builder.emotions(term)
    elif part == "reach":
        own.most_reach = builder.most_reach(term)
    else:
        found = builder.parts(term, part, 100 if part == "category" else 8)
    if part == "author":
        found = [author for author in found if author.posts > 1]
    return page(
        request, "term_part.html", view, (builder, report), term=own, part=part, found=found
    )


@router.get("/posts")
def posts(request: Request, services: Shared, view: Asked) -> Response:
    wanted = services.filter(view)
    with services.store.reading() as connection:
        found = search.page(connection, wanted, view.sort, view.limit, view.next)
        terms, labels = listed_terms(connection), get_state(connection, "labels", [])
    total = len(found.rows) if not (found.next or view.next) else None
    choices = {
        "term": [*terms.values()],
        "label": labels,
        "category": [*categories.listed(services.store)],
    }
    return page(
        request,
        "posts.html",
        view,
        rows=found.rows,
        following=found.next,
        total=total,
        choices=choices,
    )


@router.get("/posts/count")
def count(request: Request, services: Shared, view: Asked) -> Response:
    wanted = services.filter(view)
    with services.store.reading() as connection:
        return page(request, "count.html", total=counts.count_rows(connection, wanted))


@router.get("/export/{kind}")
def export(
    services: Shared,
    view: Asked,
    kind: Literal["csv", "xlsx", "jsonl", "parquet", "html", "labelled"],
) -> Response:
    if kind == "html":
        builder = services.builder(view)
        text = render(builder.whole(services.source, services.embed), services.zone(view))
        saved = {"Content-Disposition": 'attachment; filename="report.html"'}
        return Response(text.encode(errors="replace"), media_type="text/html", headers=saved)
    wanted = replace(services.filter(view), corrected=view.corrected or kind == "labelled")
    rows = (row for found in search.pages(services.store, wanted, view.sort) for row in found.rows)
    folder = tempfile.TemporaryDirectory(prefix="moodstream-export-")
    file = Path(folder.name, "labelled.jsonl" if kind == "labelled" else f"posts.{kind}")
    if kind == "labelled":
        limit_reads(None)
        with services.store.reading() as connection:
            write_rows(file, LABELLED_FIELDS, labelled(connection, rows))
    else:
        write_rows(file, [*search.Mention.__struct_fields__], map(asdict, rows))
    return FileResponse(file, filename=file.name, background=BackgroundTask(folder.cleanup))


@router.get("/alerts")
def alerts(request: Request, services: Shared, view: Asked) -> Response:
    wanted = services.builder(view).wanted
    with services.store.reading() as connection:
        found = kept_alerts(connection, wanted)[::-1]
    return page(request, "alerts.html", view, found=found[:MOST_ALERTS], total=len(found))


@router.get("/alert")
def alert(
    request: Request,
    services: Shared,
    term: str,
    start: Annotated[int, Query(ge=0, lt=2**43)],
    part: bool = False,
) -> Response:
    """Its reasons may have to be worked out, and so come after the page, as a `part`."""
    wanted = replace(
        services.filter(view := View(term=[term[:300]])), since_ms=start, until_ms=start + 1
    )
    with services.store.reading() as connection:
        if not (found := kept_alerts(connection, wanted)):
            raise HTTPException(404, "there is no such alert; later posts may have withdrawn it")
    shown = found[0].alert
    if part:
        return page(
            request, "alert_part.html", alert=with_reasons(services.store, services.embed, found[0])
        )
    since, until = (instant(milliseconds(time)) for time in (shown.since or shown.start, shown.end))
    view = view.model_copy(update={"since": since, "until": until, "counted": True})
    with services.store.reading() as connection:
        leaning = replace(view.to_filter(connection, services.zone(view)), labels=[shown.direction])
        rows = search.page(connection, leaning, "reach", ALERT_POSTS).rows
        total = counts.count_rows(connection, leaning)
    around = view.url(
        "/term",
        counted="",
        since=instant(max(milliseconds(shown.since or shown.start) - WEEK, 10**11)),
        until=instant(start + 2 * DAY),
    )
    return page(request, "alert.html", view, kept=found[0], rows=rows, total=total, around=around)


@router.get("/stamp")
def stamp(services: Shared) -> Response:
    return Response(stamp_of(services), media_type="text/plain")


@router.get("/static/app.css")
def style() -> Response:
    text = b"".join(path.read_bytes() for path in (TEMPLATES / "page.css", STATIC / "app.css"))
    return Response(text, media_type="text/css")


@router.get("/static/app.js")
def script() -> Response:
    return FileResponse(STATIC / "app.js", media_type="text/javascript")
