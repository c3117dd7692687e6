"""Look-ups for the staff pages. All but a search for part of a word follow an index."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Select, func, or_, select, text

from graph.domain.case import Case
from graph.domain.refund import Refund, Status, first_id_at
from graph.domain.text import Text
from graph.ledger.tables import cases, chat_links, orders, refunds, turns

_STUCK = (text("needs_person"), refunds.c.status != Status.AWAITING_PAYOUT)  # the first as the index spells it


def count_in(connection: Connection, status: Status, limit: int) -> int:
    return _count(connection, select(refunds.c.id).where(refunds.c.status == status), limit)


def count_stuck(connection: Connection, limit: int) -> int:
    return _count(connection, select(refunds.c.id).where(*_STUCK), limit)


def stuck(connection: Connection, after: str, limit: int) -> list[Refund]:
    """Those that need a person for some other reason than being paid by hand, oldest first."""
    query = select(refunds).where(*_STUCK, refunds.c.id > after)
    return _refunds(connection, query.order_by(refunds.c.id).limit(limit))


def authors_of(connection: Connection, threads: Collection[str]) -> set[tuple[str, str]]:
    """Each thread with each of its authors, as `cases.authors` counts them."""
    wrote = select(turns.c.thread, turns.c.actor).where(turns.c.thread.in_(threads))
    made_by = select(chat_links.c.made_by).where(chat_links.c.key == cases.c.key).scalar_subquery()
    linked = select(cases.c.thread, made_by).where(cases.c.thread.in_(threads))
    return {(thread, author) for thread, author in connection.execute(wrote.union(linked)) if author}


def refunds_among(connection: Connection, ids: Collection[str]) -> list[Refund]:
    return _refunds(connection, select(refunds).where(refunds.c.id.in_(ids)).order_by(refunds.c.id))


def cases_among(connection: Connection, threads: Collection[str]) -> dict[str, Case]:
    return {row.thread: Case._make(row) for row in connection.execute(select(cases).where(cases.c.thread.in_(threads)))}


def latest_refunds(connection: Connection, limit: int) -> list[Refund]:
    return _refunds(connection, select(refunds).order_by(refunds.c.id.desc()).limit(limit))


def cases_starting_with(connection: Connection, prefix: str, limit: int) -> list[Case]:
    query = select(cases).where(cases.c.thread >= prefix).order_by(cases.c.thread).limit(limit)
    return [Case._make(row) for row in connection.execute(query) if row.thread.startswith(prefix)]


def cases_that_may_be(connection: Connection, status: str | None, after: Case | None, limit: int) -> list[Case]:
    """Oldest first. All that are in this status, among others. Only `done` cannot be narrowed by an index."""

    def with_a_refund(*where: Any) -> Select[Any]:
        return select(refunds.c.thread).where(*where)

    unfinished = select(cases.c.thread).correlate(None).where(text("state <> 'idle'"))
    threads = {
        "awaiting_staff": select(cases.c.thread).correlate(None).where(cases.c.handed_over.is_not(None)),
        "awaiting_customer": with_a_refund(refunds.c.status == Status.AWAITING_CUSTOMER),
        "awaiting_approval": with_a_refund(refunds.c.status == Status.AWAITING_APPROVAL),
        "working": unfinished.union(
            with_a_refund(refunds.c.status.in_((Status.APPROVED, Status.SENDING, Status.UNKNOWN)))
        ),
        "failed": unfinished.union(with_a_refund(text("needs_person"))),
    }.get(status or "")
    query = select(cases) if threads is None else select(cases).where(cases.c.thread.in_(threads))
    if after:
        later = (cases.c.created_at > after.created_at) | (cases.c.thread > after.thread)
        query = query.where(cases.c.created_at >= after.created_at, later)
    return [Case._make(row) for row in connection.execute(query.order_by("created_at", "thread").limit(limit))]


def cases_of_customer(connection: Connection, customer: str, limit: int) -> list[Case]:
    query = select(cases).where(cases.c.customer == customer).order_by(cases.c.created_at.desc()).limit(limit)
    return [Case._make(row) for row in connection.execute(query)]


def order_keys_of_customer(connection: Connection, customer: str, limit: int) -> list[str]:
    """In no particular order: sorting would read every order of an id that all guests share."""
    return list(connection.scalars(select(orders.c.key).where(orders.c.customer == customer).limit(limit)))


def order_keys_containing(connection: Connection, words: str, limit: int) -> list[str]:
    """By part of the customer's id, their name or the payment's reference. With few matches, it reads every order."""
    columns = (orders.c.customer, orders.c.buyer, orders.c.payment_reference)
    return list(connection.scalars(select(orders.c.key).where(_containing(connection, words, columns)).limit(limit)))


def refunds_containing(connection: Connection, words: str, limit: int) -> list[Refund]:
    """By part of the reference that the gateway or a person gave."""
    return _refunds(
        connection, select(refunds).where(_containing(connection, words, [refunds.c.reference])).limit(limit)
    )


def _containing(connection: Connection, words: str, columns: Sequence[Column[str]]) -> ColumnElement[bool]:
    """Both databases ignore only the case of ASCII letters, SQLite without being asked."""
    spellings = {words} if words.isascii() else {words, words.lower(), words.title()}
    contains = Column.contains if connection.dialect.name == "sqlite" else Column.icontains
    return or_(*(contains(column, spelling, autoescape=True) for column in columns for spelling in spellings))


def paid_since(
    connection: Connection, moment: float, currency: str, limit: int
) -> list[tuple[str, str | None, dict[str, int], str, int]]:
    """The order's key, reason, items, goods and amount of the latest that were requested since then."""
    columns = (refunds.c.order_key, refunds.c.reason_code, refunds.c["items"], refunds.c.goods, refunds.c.amount_minor)
    query = select(*columns).where(refunds.c.status == Status.SUCCEEDED, refunds.c.id >= first_id_at(moment))
    query = query.where(refunds.c.currency == currency).order_by(refunds.c.id.desc()).limit(limit)
    return [tuple(row) for row in connection.execute(query)]


def payouts(connection: Connection) -> list[tuple[str, str, int, Text | None]]:
    """The id, currency, amount and problem of each that staff are to pay."""
    query = select(refunds.c.id, refunds.c.currency, refunds.c.amount_minor, refunds.c.problem)
    return [tuple(row) for row in connection.execute(query.where(refunds.c.status == Status.AWAITING_PAYOUT))]


def _refunds(connection: Connection, query: Select[Any]) -> list[Refund]:
    return [Refund._make(row) for row in connection.execute(query)]


def _count(connection: Connection, query: Select[Any], limit: int) -> int:
    return connection.execute(select(func.count()).select_from(query.limit(limit).subquery())).scalar_one()
