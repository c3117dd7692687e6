"""A file of requests for `batch`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from graph.domain.errors import Invalid
from graph.domain.text import Text, printable
from graph.orders.files.cells import BLANKS, clean, identifier
from graph.orders.files.columns import check_duplicates
from graph.orders.files.formats import Header, Row, fold
from graph.orders.files.numbers import Numbers
from graph.orders.files.opening import open_table
from graph.orders.files.problems import Unsettled, Warnings, bad_value, located
from graph.orders.files.request_columns import PARTS, RequestHeader, check_unread
from graph.orders.files.table import too_large

MAX_REQUESTS = 100_000
_WHOLE_ORDER = ("all", "全部", "全额")


class RequestRow(NamedTuple):
    number: int
    order_id: str
    message: str
    amount: str | None = None
    """A plain number, written the same way however the file had it."""
    currency: str = ""
    """The code or sign that the file gave for the amount."""
    item: str | None = None
    quantity: int = 1
    is_whole_order: bool = False
    """Whether it says so in place of an amount."""


def read_requests(path: Path) -> list[RequestRow]:
    """Reads the whole file first, so that a faulty one starts nothing."""
    with open_table(path, RequestHeader(), Warnings()) as (header, source):
        check_duplicates(header)
        rows = list(_filled(header, source))
    places = {field: at for field, (at,) in header.columns.items()}
    asking = [at for field, at in places.items() if field in ("message", *PARTS)]
    bare = [cells for _, cells in rows if not any(cells[at].strip() for at in asking)]
    for at, name in enumerate(header.cells):
        if at not in places.values():
            is_filled = any(clean(cells[at]) not in BLANKS for cells in bare)
            check_unread(name, at, (cells[at].strip() for _, cells in rows), beside_a_bare_order=is_filled)
    numbers = Numbers(None, lambda: (clean(cells[places["amount"]]) for _, cells in rows if "amount" in places))
    return [_request(header, number, {f: cells[at] for f, at in places.items()}, numbers) for number, cells in rows]


def _filled(header: Header, rows: Iterator[Row]) -> Iterator[Row]:
    width, count = len(header.cells), 0
    for number, cells in rows:
        cells += [""] * (width - len(cells))
        if not any(map(str.strip, cells)) or list(cells[:width]) == list(header.cells):
            continue
        if any(map(str.strip, cells[width:])):
            fault = Invalid("shifted_cells", "it has more cells than the header. Put a message with a comma in quotes.")
            raise located(fault, number)
        if (count := count + 1) > MAX_REQUESTS:
            raise too_large(Text("{limit:,} requests: split it", limit=MAX_REQUESTS))
        yield number, cells


def _request(header: Header, number: int, cells: Mapping[str, str], numbers: Numbers) -> RequestRow:
    said = {field: text for field, cell in cells.items() if (text := clean(cell)) not in BLANKS}
    message = " ".join(printable(cells.get("message", "")).split())
    field = "order_id"
    try:
        row = RequestRow(number, identifier(clean(cells[field])), message)
        if row.order_id and "shop" in said:
            row = row._replace(order_id=f"{said['shop']}:{row.order_id}")
        field = "sku"
        row = row._replace(item=identifier(said.get("sku", "")) or said.get("item"))
        field = "quantity"
        if field in said:
            if not row.item:
                raise Invalid("no_item", "a quantity needs a sku or an item.")
            row = row._replace(quantity=numbers.quantity(said[field]))
        field = next((part for part in PARTS if part in cells), "")
        if "amount" in said:
            return _with_amount(row, said["amount"], said.get("currency", ""), numbers)
        if field and not row.item:
            raise Invalid(
                "nothing_asked", "the row names no amount and no item. For the whole order, write all as its amount."
            )
    except Invalid as error:
        raise located(error, number, header.name(field)) from None
    return row


def _with_amount(row: RequestRow, text: str, currency: str, numbers: Numbers) -> RequestRow:
    if fold(text) in _WHOLE_ORDER and not row.item:
        return row._replace(is_whole_order=True)
    try:
        major, sign = numbers.major(text)
    except Unsettled:
        fault = Text("could have decimals or thousands. Write it like 1234 or 1.2340.")
        raise bad_value("ambiguous_number", text, fault) from None
    if not major:
        raise bad_value("bad_amount", text, Text("is no amount for a refund."))
    return row._replace(amount=f"{major.normalize():f}", currency=currency or sign)
