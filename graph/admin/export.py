"""Refunds and their trail, for finance."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TextIO

from sqlalchemy import Connection

from graph.books import Books
from graph.domain.money import Money
from graph.domain.order import shop_of
from graph.domain.refund import Event, Refund, Status
from graph.domain.text import Lang, joined, one_line
from graph.domain.wording import timestamp
from graph.ledger import refunds, search

COLUMNS = (
    *("refund_id", "order_id", "customer", "currency", "amount", "requested_amount", "status", "gateway", "reference"),
    *("requested_at", "requested_by", "decided_at", "decided_by", "decision_note", "reasons", "thread", "shop"),
    *("reason_code", "tracking", "returned_at", "items", "paid_at", "paid", "trail"),
)
BATCH = 500
_IDS = ("order_id", "customer", "reference", "tracking")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_AFTER_A_SEPARATOR = re.compile(r"([;\t\n])(?=\s*[=+\-@])")


def as_requested(books: Books, start: float, end: float | None, lang: Lang) -> Iterator[dict[str, Any]]:
    """One row for each refund requested in the period. Its `paid` is what it has cost so far."""
    with books.database.read() as connection:
        found = refunds.created_between(connection, start, end)
        while batch := list(islice(found, BATCH)):
            trails = _trails(connection, batch)
            for refund in batch:
                paid = _payment(trails[refund.id]) if refund.status == Status.SUCCEEDED else None
                yield _row(refund, trails[refund.id], paid and paid.at, paid.amount_minor if paid else 0, lang)


def as_paid(books: Books, start: float, end: float | None, lang: Lang) -> Iterator[dict[str, Any]]:
    """One row for each payment in the period, and a negative one for each that came back in it.

    So `paid` sums to the money that left, and a period's sum never changes once it is over.
    """
    with books.database.read() as connection:
        found = refunds.outcomes_between(connection, start, end)
        while batch := list(islice(found, BATCH)):
            known = {refund.id: refund for refund in search.refunds_among(connection, {e.refund_id for e in batch})}
            trails = _trails(connection, known.values())
            for event in batch:
                if paid := _payment(trail := trails[event.refund_id]):
                    minor = paid.amount_minor if event.kind == Status.SUCCEEDED else -paid.amount_minor
                    yield _row(known[event.refund_id], trail, event.at, minor, lang)


def _trails(connection: Connection, found: Iterable[Refund]) -> dict[str, list[Event]]:
    trails = defaultdict(list)
    for event in refunds.trail(connection, (refund.id for refund in found)):
        trails[event.refund_id].append(event)
    return trails


def _payment(trail: list[Event]) -> Event | None:
    return next((event for event in trail if event.kind == Status.SUCCEEDED), None)


def write_csv(file: TextIO, found: Iterable[dict[str, Any]]) -> int:
    file.write("\ufeff")  # without it, Excel reads Chinese as a legacy encoding
    writer, count = csv.writer(file), 0
    writer.writerow(COLUMNS)
    for row in found:
        writer.writerow([_cell(name, row[name] or "") for name in COLUMNS])
        count += 1
    return count


def _row(refund: Refund, trail: list[Event], paid_at: float | None, paid_minor: int, lang: Lang) -> dict[str, Any]:
    steps = [
        f"{timestamp(e.at)} {e.kind} {Money(e.amount_minor, refund.currency).plain} by {e.actor} ({e.via})"
        + (f": {one_line(e.note.say(lang), 1000)}" if e.note else "")
        for e in trail
    ]
    values = (
        *(refund.id, refund.order_id, refund.customer, refund.currency, refund.amount.plain),
        *(Money(refund.requested_minor, refund.currency).plain, str(refund.status), refund.gateway, refund.reference),
        *(timestamp(refund.created_at), refund.requested_by, timestamp(refund.decided_at), refund.decided_by),
        *(
            refund.decision_note,
            joined(refund.reasons).say(lang),
            refund.thread,
            shop_of(refund.order_key),
            *(refund.reason_code, refund.tracking, timestamp(refund.returned_at)),
            *(refund.goods, timestamp(paid_at), Money(paid_minor, refund.currency).plain),
            "\n".join(steps),
        ),
    )
    return dict(zip(COLUMNS, values, strict=True))


def _cell(column: str, text: str) -> str:
    text = _AFTER_A_SEPARATOR.sub(r"\1'", text)  # in some locales Excel splits on semicolons
    if _FORMULA.match(text) and column != "paid":
        return f"'{text}"
    # A trailing tab stops Excel from rounding a long id, dropping its zeros or reading it as a date.
    looks_numeric = column in _IDS and re.fullmatch(r"[\d.,/:eE -]+", text)
    return f"{text}\t" if looks_numeric else text
