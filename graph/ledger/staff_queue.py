"""The conversations that are with staff, longest waiting first."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, func, select, text

from graph.domain.case import Case
from graph.ledger.tables import cases

# Each group of conditions follows one partial index, and no case is in two.
_FOR_US = (
    (cases.c.handed_over.is_not(None), cases.c.handed_over <= cases.c.turn),
    (text("state <> 'idle'"), cases.c.state == "failed", cases.c.handed_over.is_(None)),
)
_FOR_THE_CUSTOMER = ((cases.c.handed_over.is_not(None), cases.c.handed_over > cases.c.turn),)
_SINCE = func.coalesce(cases.c.queued_at, cases.c.updated_at)
_PLACE = re.compile(r"([0-9]{1,12}\.[0-9]{1,20})~(.+)")


def page(connection: Connection, after: str, limit: int, *, answered: bool) -> tuple[list[Case], str | None]:
    """Those that wait for staff or, once `answered`, for the customer, and the place to ask `after` for more."""
    groups = _FOR_THE_CUSTOMER if answered else _FOR_US
    found = sorted((case for where in groups for case in _after(connection, where, after, limit + 1)), key=_place)
    return found[:limit], "{!r}~{}".format(*_place(found[limit - 1])) if found[limit:] else None


def count_for_us(connection: Connection, limit: int) -> int:
    some = (select(cases.c.thread).where(*where).limit(limit).subquery() for where in _FOR_US)
    return sum(connection.execute(select(func.count()).select_from(each)).scalar_one() for each in some)


def _place(case: Case) -> tuple[float, str]:
    return case.queued_at or case.updated_at, case.thread


def _after(connection: Connection, where: Sequence[Any], after: str, limit: int) -> list[Case]:
    query = select(cases).where(*where).order_by(_SINCE, cases.c.thread).limit(limit)
    if place := _PLACE.fullmatch(after):
        at, thread = float(place[1]), place[2]
        query = query.where(at <= _SINCE, (at < _SINCE) | (cases.c.thread > thread))
    return [Case._make(row) for row in connection.execute(query)]
