"""A period's refunds as a file for finance."""

import io
from datetime import UTC, date, datetime
from functools import cache
from tempfile import TemporaryFile
from zoneinfo import available_timezones

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

from graph.admin.export import write_csv
from graph.domain.errors import Invalid
from graph.web.pages.render import page
from graph.web.pages.visits import Reviewer, Visit

router = APIRouter()


@router.get("/export")
def export(visit: Reviewer, first: str = "", last: str = "", by: str = "paid", zone: str = "UTC") -> Response:
    if not (first or last):
        today = datetime.fromtimestamp(visit.site.desk.now(), UTC).date()
        return _form(visit, None, str(today.replace(day=1)), str(today))
    try:
        days = _days(first, last)
        rows = visit.site.desk.finance.export(
            *days, by="requested" if by == "requested" else "paid", zone=zone, lang=visit.lang
        )
    except Invalid as error:
        return _form(visit, error, first, last)
    # Written whole first, since a file that broke off would look complete.
    text = io.TextIOWrapper(file := TemporaryFile(), encoding="utf-8", newline="")  # noqa: SIM115
    write_csv(text, rows)
    text.flush()
    headers = {
        "Content-Disposition": f'attachment; filename="refunds-{days[0]}-{days[1]}.csv"',
        "Content-Length": str(file.tell()),
    }
    file.seek(0)
    pieces = iter(lambda: file.read(2**20), b"")
    return StreamingResponse(pieces, headers=headers, media_type="text/csv", background=BackgroundTask(text.close))


def _days(first: str, last: str) -> tuple[date, date]:
    try:
        if (
            date(1971, 1, 1)
            <= (start := date.fromisoformat(first))
            <= (end := date.fromisoformat(last))
            < date(3000, 1, 1)
        ):
            return start, end
    except ValueError:
        pass
    raise Invalid("bad_period", "Give the period's first day, and a last day that is not before it.")


def _form(visit: Visit, error: Invalid | None, first: str, last: str) -> Response:
    return page(visit, "export.html", error, first=first, last=last, zones=_zones())


@cache
def _zones() -> list[str]:
    return ["UTC", *sorted(zone for zone in available_timezones() if "/" in zone and not zone.startswith("Etc/"))]
