"""Pages from templates, and the links from their figures to the posts."""

from datetime import UTC
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse

from moodstream.records.trends import milliseconds, moment
from moodstream.report.building import Builder
from moodstream.report.data import Report
from moodstream.report.page import charted, environment
from moodstream.store.database import get_state
from moodstream.web.services import Services
from moodstream.web.view import View

TEMPLATES = Path(__file__).with_name("templates")


def page(
    request: Request,
    template: str,
    view: View | None = None,
    figures: tuple[Builder, Report] | None = None,
    status: int = 200,
    **values: Any,
) -> HTMLResponse:
    services: Services = request.app.state.services
    view = view or View()
    shared: dict[str, Any] = {"report": None, "lines": [], "link": partial(_link, view, figures)}
    shared |= {"view": view, "zone": services.zone(view), "services": services, "request": request}
    shared |= charted(figures[1]) if figures else {}
    text = environment(TEMPLATES).get_template(template).render(shared | values)
    return HTMLResponse(text.encode(errors="replace"), status)


def error_page(request: Request, status: int, message: str) -> HTMLResponse:
    return page(request, "error.html", status=status, message=message)


def stamp_of(services: Services) -> str:
    """It changes whenever a page of figures may have."""
    with services.store.reading() as connection:
        return "-".join(
            str(get_state(connection, name, 0))
            for name in ("revision", "erasures", "alerts", "terms_version")
        )


def instant(time_ms: int) -> str:
    return moment(time_ms).astimezone(UTC).isoformat().replace("+00:00", "Z")


def _link(
    view: View,
    figures: tuple[Builder, Report] | None,
    period: int | None = None,
    before: bool = False,
    **changes: Any,
) -> str:
    """To the very posts that a figure counts."""
    if figures and period is not None:
        wanted, report = figures[0].wanted, figures[1]
        edges = [milliseconds(found.start) for found in report.terms[0].periods]
        edges.append(milliseconds(report.end) if report.end else 0)
        first, end = (
            max(edges[period], wanted.since_ms or 0),
            min(edges[period + 1], wanted.until_ms or 2**62),
        )
        changes |= {"since": instant(first), "until": instant(end)}
    elif figures and before and (earlier := figures[0].before):
        changes |= {
            "since": instant(earlier.since_ms or 0),
            "until": instant(earlier.until_ms or 0),
        }
    return view.url("/posts", counted="left_out" not in changes, period="", **changes)
