"""Removes what people wrote and showed, and who they were. Amounts, decisions and events stay."""

import json
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, exists, select

from graph.domain.refund import OPEN, RELEASED, Status
from graph.ledger.tables import cases, orders, outbox, photos, refunds, replies, revocations, turns

_has_a_request = exists().where(refunds.c.thread == cases.c.thread, refunds.c.status.in_(OPEN))
_is_open = (cases.c.state != "idle") | cases.c.handed_over.is_not(None) | _has_a_request


def finished_before(connection: Connection, moment: float) -> list[str]:
    has_words = exists().where(turns.c.thread == cases.c.thread, turns.c.reply.is_not(None))
    has_any = has_words | (cases.c.photos > 0) | (cases.c.replies > 0)
    return list(connection.scalars(select(cases.c.thread).where(cases.c.updated_at < moment, ~_is_open, has_any)))


def threads_about(connection: Connection, customer: str) -> set[str]:
    """Their own conversations, and staff's cases about their orders."""
    keys = set(connection.scalars(select(orders.c.key).where(orders.c.customer == customer)))
    found = set(connection.scalars(select(refunds.c.thread).where(refunds.c.customer == customer)))
    rows = connection.execute(select(cases.c.thread, cases.c.customer, cases.c.named))
    return found | {thread for thread, owner, named in rows if owner == customer or keys.intersection(named)}


def first_open(connection: Connection, threads: Collection[str]) -> str | None:
    """One that waits for anyone, or whose money is still to be paid."""
    unpaid = refunds.c.needs_person | refunds.c.status.not_in([*RELEASED, Status.SUCCEEDED])
    is_owed = exists().where(refunds.c.thread == cases.c.thread, unpaid)
    thread: str | None = connection.scalar(
        select(cases.c.thread).where(cases.c.thread.in_(threads), _is_open | is_owed).limit(1)
    )
    return thread


def erase_words(connection: Connection, threads: Sequence[str]) -> None:
    """A turn keeps its author and time, which the rule against approving one's own request relies on."""
    connection.execute(
        turns.update().where(turns.c.thread.in_(threads)).values(message="", answer="", notices=(), reply=None)
    )
    connection.execute(
        refunds.update().where(refunds.c.thread.in_(threads)).values(words="", message="", tracking=None)
    )
    connection.execute(cases.update().where(cases.c.thread.in_(threads)).values(photos=0, replies=0, metadata=None))
    for table in (replies, photos):
        connection.execute(table.delete().where(table.c.thread.in_(threads)))


def rename_customer(connection: Connection, customer: str, alias: str) -> int:
    """Returns the number of orders. An alias, not a null: a case with no customer would reach any order it names."""
    connection.execute(cases.update().where(cases.c.customer == customer).values(customer=alias))
    connection.execute(
        outbox.delete().where(outbox.c.refund_id == "", outbox.c.body.contains(json.dumps(customer), autoescape=True))
    )
    connection.execute(revocations.update().where(revocations.c.customer == customer).values(customer=alias))
    connection.execute(refunds.update().where(refunds.c.customer == customer).values(customer=alias))
    return connection.execute(
        orders.update().where(orders.c.customer == customer).values(customer=alias, note=None, buyer=None)
    ).rowcount
