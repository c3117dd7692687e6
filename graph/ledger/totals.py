"""Running totals: what was decided each day, and what each customer got automatically."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, exists, func, literal_column, select, type_coerce

from graph.domain.policy import DAY, Spent
from graph.domain.refund import RELEASED, Refund, Status, first_id_at
from graph.ledger.cases import naming
from graph.ledger.flags import HELD
from graph.ledger.tables import String, cases, days, flags, refunds


class Tally(NamedTuple):
    automatic_count: int = 0
    automatic_minor: int = 0
    reviewed_count: int = 0
    reviewed_minor: int = 0
    waited_seconds: int = 0


_the_day = (days.c.day == bindparam("the_day")) & (days.c.currency == bindparam("the_currency"))
_ADD = days.update().where(_the_day).values({name: days.c[name] + bindparam(f"more_{name}") for name in Tally._fields})
# Spelt so that no planner prefers the index of statuses to that of orders.
_ended_unreviewed = func.lower(refunds.c.status).in_([literal_column("'withdrawn'"), literal_column("'expired'")])
_named = type_coerce(cases.c.named, String)
_may_be_about_it = (_named == "[]") | _named.like(bindparam("named"), escape="/")
_SPENT = select(
    select(func.sum(refunds.c.amount_minor))
    .where(
        refunds.c.customer == bindparam("customer"),
        refunds.c.id >= bindparam("first_id"),
        refunds.c.decided_at > bindparam("since"),
        refunds.c.currency == bindparam("the_currency"),
        refunds.c.automatic,
        refunds.c.status.not_in([literal_column(f"'{status}'") for status in sorted(RELEASED)]),
    )
    .scalar_subquery(),
    select(days.c.automatic_minor).where(_the_day).scalar_subquery(),
    select(flags.c.value).where(flags.c.name == HELD).scalar_subquery(),
    exists().where(
        refunds.c.order_key == bindparam("order_key"),
        type_coerce(refunds.c.doubts, String).like('%"escalated"%'),
        _ended_unreviewed,
    ),
    exists().where(
        cases.c.handed_over.is_not(None),
        ((cases.c.thread == bindparam("thread")) & (cases.c.with_staff != ""))
        | ((cases.c.customer == bindparam("customer")) & (cases.c.with_staff == "asked") & _may_be_about_it),
    ),
)


def spent(connection: Connection, refund: Refund, now: float) -> Spent:
    since = now - 30 * DAY
    values = {"customer": refund.customer, "since": since, "the_day": int(now // DAY), "the_currency": refund.currency}
    values |= {"order_key": refund.order_key, "thread": refund.thread, "named": naming(refund.order_key)}
    # The id only narrows the search: an automatic refund is decided within a day of its request.
    row = connection.execute(_SPENT, {**values, "first_id": first_id_at(since - 2 * DAY)}).one()
    return Spent(int(row[0] or 0), int(row[1] or 0), row[2] is None, bool(row[3]), bool(row[4]))


def since(connection: Connection, first_day: int) -> dict[tuple[int, str], Tally]:
    rows = connection.execute(select(days).where(days.c.day >= first_day))
    return {(row.day, row.currency): Tally._make(row[2:]) for row in rows}


def account(connection: Connection, before: Refund | None, after: Refund) -> None:
    old, new = _tally(before), _tally(after)
    if old == new or after.decided_at is None:
        return
    day, more = int(after.decided_at // DAY), {name: n - o for name, n, o in zip(Tally._fields, new, old, strict=True)}
    values = {"the_day": day, "the_currency": after.currency, **{f"more_{name}": n for name, n in more.items()}}
    if not connection.execute(_ADD, values).rowcount:
        connection.execute(days.insert(), {"day": day, "currency": after.currency, **more})


def _tally(refund: Refund | None) -> Tally:
    if refund is None or refund.decided_at is None or refund.status in (Status.WITHDRAWN, Status.EXPIRED):
        return Tally()
    decisions = int(not refund.is_reissue)
    if refund.automatic:
        return Tally(automatic_count=decisions, automatic_minor=refund.held_minor)
    waited = max(0, int(refund.decided_at - refund.created_at))
    return Tally(reviewed_count=decisions, reviewed_minor=refund.held_minor, waited_seconds=waited)
