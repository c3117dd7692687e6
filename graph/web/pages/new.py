"""Opening a refund from a form, with no model: choose, see the amount, then send."""

import hashlib
import secrets
from functools import partial

from fastapi import APIRouter, Response

from graph.domain import rules
from graph.domain.balance import Balance
from graph.domain.case import Ask
from graph.domain.errors import Conflict, Invalid, RefundGraphError
from graph.domain.order import Order
from graph.domain.reasons import checked_reason
from graph.domain.request import Request, RequestLine
from graph.orders.lookup import order_facts
from graph.web.pages.render import go_to, page_in_thread
from graph.web.pages.visits import Agent, Visit, incomplete_form

_CHOICE = ("key", "order", "lines", "whole", "amount", "reason_code", "message")

router = APIRouter()


@router.get("/new")
async def form(visit: Agent, order: str = "") -> Response:
    site, held = visit.site, None
    try:
        if order.strip():
            held = await site.settle(site.desk.orders.balance, order)
    except RefundGraphError as error:
        return await _form(visit, order, None, error)
    return await _form(visit, order, held)


@router.post("/new")
async def open_refund(visit: Agent) -> Response:
    """Only the page that shows the amount has the field `shown`, and nothing is sent without it."""
    site, order_id, held = visit.site, visit.field("order"), None
    try:
        held = await site.settle(site.desk.orders.balance, order_id)
        if visit.field("change"):
            return await _form(visit, order_id, held)
        ask = _ask(visit, held.order)
        if ask.shown is None:
            return await _review(visit, held, ask)
        submit = partial(site.desk.submit, ask, key=f"web:{visit.field('key')}", by=visit.actor, lang=visit.lang)
        case = await site.converse(submit, visit.lang)
    except RefundGraphError as error:
        return await _form(visit, order_id, held, error)
    return go_to(f"/cases/{case.thread}")


def _ask(visit: Visit, order: Order) -> Ask:
    if not visit.field("key"):
        raise incomplete_form()
    typed = _quantities(visit, order)
    items = [
        RequestLine(f"#{position}", quantity, checked_reason(visit.field(f"reason-{position}") or None))
        for position, quantity in typed.items()
        if quantity
    ]
    amount, whole = visit.field("amount").strip() or None, bool(visit.field("whole"))
    if typed and not items:
        raise Invalid("bad_quantity", "A quantity must be 1 or more.")
    if whole and (items or amount):
        raise Invalid("two_choices", "Choose either everything that is left, or items or an amount.")
    if not (whole or items or amount):
        raise Invalid("nothing_chosen", "Choose what to refund: some items, an amount or everything that is left.")
    words, shown = visit.lines("message"), visit.field("shown") or None
    reason_code = checked_reason(visit.field("reason_code") or None)
    return Ask(
        visit.field("order"),
        words,
        amount,
        lines=items or None,
        direct=True,
        rules_only=True,
        shown=shown,
        reason_code=reason_code,
    )


def _quantities(visit: Visit, order: Order) -> dict[int, int]:
    """What was typed beside each line, by its position from 1."""
    typed = {
        name: words for name in visit.form if name.startswith("quantity-") and (words := visit.field(name).strip())
    }
    if typed and visit.field("lines") != _mark(order):
        raise Conflict("lines_changed", "The order's lines have changed since this form was shown. Choose again.")
    if not all(words.isdecimal() and len(words) < 10 for words in typed.values()):
        raise Invalid("bad_quantity", "A quantity is a whole number.")
    return {n: int(typed[f"quantity-{n}"]) for n in range(1, len(order.items) + 1) if f"quantity-{n}" in typed}


def _mark(order: Order) -> str:
    """Stands for which line is where, since the form names them by position."""
    return hashlib.sha256(ascii([(item.key, item.sku, item.name) for item in order.items]).encode()).hexdigest()[:16]


async def _review(visit: Visit, held: Balance, ask: Ask) -> Response:
    site = visit.site
    request = Request(visit.field("order"), ask.amount, ask.request_lines, reason_code=ask.reason_code)
    quote = await site.settle(site.desk.orders.quote, request.order_id, ask.amount, request.quantities or None)
    typed = {n: (count, visit.field(f"reason-{n}")) for n, count in _quantities(visit, quote.order).items() if count}
    chosen = [(count, quote.order.items[n - 1], reason_code) for n, (count, reason_code) in typed.items()]
    fields: dict[str, object] = {name: visit.field(name) for name in _CHOICE}
    for position, (count, reason_code) in typed.items():
        fields |= {f"quantity-{position}": count, f"reason-{position}": reason_code}
    doubt = rules.doubt_about(held)
    terms = await site.settle(site.desk.inbox.return_terms, quote.order, request.reason_codes)
    return await page_in_thread(
        visit, "review.html", quote=quote, chosen=chosen, fields=fields, doubt=doubt, terms=terms
    )


async def _form(visit: Visit, order_id: str, held: Balance | None, error: RefundGraphError | None = None) -> Response:
    # The key outlives an error, since the case may have been recorded before it.
    kept = "" if error and error.code in ("key_reused", "bad_key") else visit.field("key")
    return await page_in_thread(
        visit,
        "new.html",
        error,
        order_id=order_id,
        held=held,
        doubt=held and rules.doubt_about(held),
        lines=order_facts(held)["items"] if held else [],
        mark=held and _mark(held.order),
        key=kept or secrets.token_urlsafe(16),
    )
