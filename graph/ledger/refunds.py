"""Refunds and their trail. Every change is a compare-and-set, committed together with its event."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Executable, bindparam, false, func, select, text, true

from graph.domain.errors import Conflict
from graph.domain.refund import NEXT, POLICY, Actor, Event, Refund, Status, first_id_at
from graph.domain.text import Text
from graph.domain.transitions import Change
from graph.ledger import totals
from graph.ledger.tables import events, refunds

DISCARDED_SHOWN = 10

_ALL = select(refunds).order_by(refunds.c.id)
_GET = select(refunds).where(refunds.c.id == bindparam("id"))
_KEPT = select(refunds).where(refunds.c.discarded == false())
_DISCARDED_IN_THREAD = select(refunds).where(refunds.c.thread == bindparam("thread"), refunds.c.discarded == true())
_OF_THREAD = _KEPT.where(refunds.c.thread == bindparam("thread")).union_all(
    select(_DISCARDED_IN_THREAD.order_by(refunds.c.id.desc()).limit(DISCARDED_SHOWN).subquery())
)
_OF_ORDER = _KEPT.where(refunds.c.order_key == bindparam("key"))
_OF_ORDERS = _KEPT.where(refunds.c.order_key.in_(bindparam("keys", expanding=True)))
_OF_CUSTOMER = (
    _KEPT.where(refunds.c.customer == bindparam("customer")).order_by(refunds.c.id.desc()).limit(bindparam("limit"))
)
_INSERT, _INSERT_EVENT = refunds.insert(), events.insert()
_SWAP = refunds.update().where(refunds.c.id == bindparam("the_id"), refunds.c.version == bindparam("the_version"))


class Overtaken(Conflict):
    def __init__(self) -> None:
        super().__init__("overtaken", Text("Someone else changed this refund first."))


def _all(connection: Connection, query: Executable, **values: object) -> list[Refund]:
    return [Refund._make(row) for row in connection.execute(query, values)]


def _oldest_first(found: list[Refund]) -> list[Refund]:
    return sorted(found, key=lambda refund: (refund.created_at, refund.earlier_minor, refund.id))


def get(connection: Connection, refund_id: str) -> Refund | None:
    return next(iter(_all(connection, _GET, id=refund_id)), None)


def of_thread(connection: Connection, thread: str) -> list[Refund]:
    """Of those that were discarded, only the latest, so that a long conversation costs what a short one does."""
    return _oldest_first(_all(connection, _OF_THREAD, thread=thread))


def of_order(connection: Connection, key: str) -> list[Refund]:
    return _oldest_first(_all(connection, _OF_ORDER, key=key))


def of_orders(connection: Connection, keys: Sequence[str]) -> list[Refund]:
    if len(keys) < 2:  # quicker than building an IN list
        return [refund for key in keys for refund in of_order(connection, key)]
    return _oldest_first(_all(connection, _OF_ORDERS, keys=keys))


def of_customer(connection: Connection, customer: str, limit: int) -> list[Refund]:
    """The newest ones, oldest first."""
    return _all(connection, _OF_CUSTOMER, customer=customer, limit=limit)[::-1]


def page(connection: Connection, status: Status | None, *, after: str = "", limit: int | None = None) -> list[Refund]:
    """Oldest first. Pass the last id seen as `after` for the next page."""
    query = _ALL.where(refunds.c.id > after).limit(limit)
    return _all(connection, query if status is None else query.where(refunds.c.status == status))


def count(connection: Connection, status: Status) -> int:
    return connection.execute(select(func.count()).where(refunds.c.status == status)).scalar_one()


def in_statuses(connection: Connection, statuses: Collection[Status]) -> list[Refund]:
    return _oldest_first(_all(connection, select(refunds).where(refunds.c.status.in_(statuses))))


def orders_with(connection: Connection, statuses: Collection[Status]) -> list[str]:
    return list(connection.scalars(select(refunds.c.order_key).where(refunds.c.status.in_(statuses)).distinct()))


def with_tracking(connection: Connection, number: str) -> list[Refund]:
    return _all(connection, select(refunds).where(refunds.c.tracking == number).limit(100))


def returns_due_before(connection: Connection, moment: float) -> list[Refund]:
    return _all(connection, _ALL.where(refunds.c.status == Status.AWAITING_RETURN, refunds.c.return_by < moment))


def needing_a_person(connection: Connection, limit: int | None = None) -> list[Refund]:
    return _all(connection, _ALL.where(text("needs_person")).limit(limit))


def due(connection: Connection, now: float, limit: int, gateways: Collection[str] | None = None) -> list[Refund]:
    query = select(refunds).where(refunds.c.due_at <= now).order_by(refunds.c.due_at).limit(limit)
    return _all(connection, query if gateways is None else query.where(refunds.c.gateway.in_(gateways)))


def gateways_in_use(connection: Connection) -> set[str]:
    """Those that a refund is still to be sent to, or asked about at."""
    return set(connection.scalars(select(refunds.c.gateway).where(refunds.c.due_at.is_not(None)).distinct()))


def latest_watched(connection: Connection, limit: int) -> list[Refund]:
    """Refunds that succeeded, and that their gateway could still fail."""
    watched = select(refunds).where(refunds.c.due_at.is_not(None), refunds.c.status == Status.SUCCEEDED)
    return _all(connection, watched.order_by(refunds.c.id.desc()).limit(limit))


def created_between(connection: Connection, start: float = 0, end: float | None = None) -> Iterator[Refund]:
    after = first_id_at(start)
    while batch := page(connection, None, after=after, limit=2_000):
        yield from (refund for refund in batch if end is None or refund.created_at < end)
        after = batch[-1].id
        if end is not None and batch[-1].created_at >= end:
            return


def outcomes_between(connection: Connection, start: float, end: float | None) -> Iterator[Event]:
    """Each time that a refund was paid or failed, in order."""
    query = select(events.c.id, *(events.c[field] for field in Event._fields)).order_by(events.c.id).limit(2_000)
    query = query.where(events.c.kind.in_([str(Status.SUCCEEDED), str(Status.FAILED)]), events.c.at >= start)
    query, after = query if end is None else query.where(events.c.at < end), 0
    while batch := connection.execute(query.where(events.c.id > after)).all():
        yield from (Event._make(row[1:]) for row in batch)
        after = batch[-1].id


def trail(connection: Connection, refund_ids: Iterable[str]) -> list[Event]:
    query = select(*(events.c[field] for field in Event._fields)).where(events.c.refund_id.in_(list(refund_ids)))
    return [Event._make(row) for row in connection.execute(query.order_by(events.c.id))]


def add(connection: Connection, refund: Refund, actor: Actor) -> None:
    connection.execute(_INSERT, refund._asdict())
    steps = (actor, "requested"), (POLICY, refund.status)
    connection.execute(_INSERT_EVENT, [_event(refund, refund.created_at, *step, None) for step in steps])
    totals.account(connection, None, refund)


def apply(connection: Connection, change: Change, now: float) -> Refund:
    """Raises `Overtaken` unless the row is still exactly as `change.before` shows it."""
    before, after, event = change.before, change.after._replace(version=change.before.version + 1), change.event
    if after.status != before.status:
        if after.status not in NEXT.get(before.status, ()):
            raise RuntimeError(f"refund {before.id} cannot go from {before.status} to {after.status}")
        event = after.status
    values = {name: new for name, old, new in zip(Refund._fields, before, after, strict=True) if new is not old}
    if not connection.execute(_SWAP, {"the_id": before.id, "the_version": before.version, **values}).rowcount:
        raise Overtaken
    if event:
        connection.execute(_INSERT_EVENT, _event(after, now, change.actor, event, change.note))
    totals.account(connection, before, after)
    return after


def _event(refund: Refund, at: float, actor: Actor, kind: str, note: Text | None) -> dict[str, Any]:
    return Event(refund.id, at, *actor, str(kind), refund.amount_minor, note)._asdict()
