"""Importing an uploaded file of orders."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from anyio import to_thread
from fastapi import APIRouter, Response
from starlette.datastructures import UploadFile

from graph.domain.errors import Invalid, RefundGraphError
from graph.domain.order import DEFAULT_SHOP
from graph.domain.text import one_line
from graph.gateways import registry
from graph.orders.files.options import ReadOptions
from graph.orders.importing import Summary, describe
from graph.web.pages.render import go_to, page
from graph.web.pages.visits import Admin, Visit, admitting, incomplete_form

MAX_UPLOAD_BYTES = 200 * 2**20
GATEWAYS = registry.for_files()
_DATE_ORDERS: dict[str, Literal["dmy", "mdy"]] = {"dmy": "dmy", "mdy": "mdy"}
_DECIMALS: dict[str, Literal[".", ","]] = {".": ".", ",": ","}

router = APIRouter()


@router.get("/import")
def form(visit: Admin) -> Response:
    return _page(visit)


@router.post("/sandbox/leave")
def leave_the_sandbox(visit: Admin) -> Response:
    if not visit.field("sure"):
        raise incomplete_form()
    visit.site.desk.demo.leave()
    return go_to("/import")


@router.post("/import", max_body_size=MAX_UPLOAD_BYTES)
async def upload(visit: Annotated[Visit, admitting("admin", reads_form=False)]) -> Response:
    async with visit.request.form(max_files=1, max_fields=20) as posted:
        return await to_thread.run_sync(_import, visit.posting(posted))


def _import(visit: Visit) -> Response:
    file = visit.form.get("file")
    if not (isinstance(file, UploadFile) and file.filename):
        return _page(visit, Invalid("no_file", "Choose a file."))
    with TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        with path.open("wb") as copy:
            shutil.copyfileobj(file.file, copy)
        try:
            summary = visit.site.desk.orders.import_file(path, _options(visit))
        except RefundGraphError as error:
            params = error.text.params  # the user knows the file by its own name
            params |= {name: one_line(file.filename, 80) for name, value in params.items() if str(value) == str(path)}
            return _page(visit, error)
    return _page(visit, None, summary)


def _options(visit: Visit) -> ReadOptions:
    if (gateway := visit.field("gateway")) not in visit.site.desk.orders.usable_gateways():
        raise Invalid("no_gateway", "Choose who pays the refunds, among those that are set up.")
    columns: dict[str, str] = {}
    for pair in filter(str.strip, visit.field("columns").splitlines()):
        field, _, column = (part.strip() for part in pair.partition("="))
        if not (field and column) or columns.setdefault(field.lower(), column) != column:
            raise Invalid("bad_columns", "Give one FIELD=COLUMN to a line, once for each field.")
    currency, skip = visit.field("currency").strip() or None, bool(visit.field("skip_bad_rows"))
    date_order, decimal = _DATE_ORDERS.get(visit.field("date_order")), _DECIMALS.get(visit.field("decimal"))
    shop, replace = visit.field("shop").strip() or DEFAULT_SHOP, bool(visit.field("replace"))
    return ReadOptions(gateway, currency, date_order, decimal, skip, columns, shop=shop, replace=replace)


def _page(visit: Visit, error: RefundGraphError | None = None, summary: Summary | None = None) -> Response:
    lines, warnings = (describe(summary, for_a_page=True), summary.warnings) if summary else ([], [])
    report = {"lines": lines, "warnings": warnings, "newest_at": summary and summary.newest_at}
    usable = visit.site.desk.orders.usable_gateways()
    return page(visit, "import.html", error, gateways=GATEWAYS, usable=usable, limit=MAX_UPLOAD_BYTES, **report)
