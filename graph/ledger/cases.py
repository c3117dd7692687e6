"""Cases and their turns."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, func, or_, select, text

from graph.domain.case import Case, Turn
from graph.domain.refund import Refund
from graph.ledger.tables import String, cases, chat_links, pack, turns

_GET = select(cases).where(cases.c.thread == bindparam("thread"))
_BY_KEY = select(cases).where(cases.c.key == bindparam("key"))
_INSERT, _INSERT_TURN = cases.insert(), turns.insert()
_UPDATE = cases.update().where(cases.c.thread == bindparam("the_thread"))
_UPDATE_TURN = turns.update().where(turns.c.thread == bindparam("the_thread"), turns.c.number == bindparam("the_turn"))
_TURNS = (
    select(turns)
    .where(turns.c.thread == bindparam("thread"), turns.c.number <= bindparam("last"))
    .order_by(turns.c.number.desc())
    .limit(bindparam("limit"))
)
_concerned = or_(
    cases.c.thread == bindparam("thread"),
    cases.c.customer == bindparam("customer"),
    cases.c.customer.is_(None) & cases.c.named.like(bindparam("named", type_=String), escape="/"),
)
# Not joined to the turns: until Postgres has statistics, it would read all of them first.
_OPEN = (
    select(cases)
    .where(_concerned, text("state <> 'idle'"))
    .union(select(cases).where(_concerned, cases.c.handed_over.is_not(None)))
)
_case_key = select(cases.c.key).where(cases.c.thread == bindparam("thread")).scalar_subquery()
_AUTHORS = (
    select(turns.c.actor)
    .where(turns.c.thread == bindparam("thread"))
    .union(select(chat_links.c.made_by).where(chat_links.c.key == _case_key))
)


def get(connection: Connection, thread: str) -> Case | None:
    row = connection.execute(_GET, {"thread": thread}).first()
    return Case._make(row) if row else None


def by_key(connection: Connection, key: str) -> Case | None:
    row = connection.execute(_BY_KEY, {"key": key}).first()
    return Case._make(row) if row else None


def starting_with(connection: Connection, prefix: str) -> list[Case]:
    """At most two, which is enough to tell whether a prefix is unique."""
    query = select(cases).where(cases.c.thread >= prefix).order_by(cases.c.thread).limit(2)
    return [Case._make(row) for row in connection.execute(query) if row.thread.startswith(prefix)]


def unfinished(connection: Connection) -> list[Case]:
    query = select(cases).where(text("state <> 'idle'")).order_by(cases.c.updated_at)
    return [Case._make(row) for row in connection.execute(query)]


def threads(connection: Connection) -> list[str]:
    return list(connection.scalars(select(cases.c.thread)))


def add(connection: Connection, case: Case, first_turns: Sequence[Turn]) -> None:
    connection.execute(_INSERT, case._asdict())
    connection.execute(_INSERT_TURN, [turn._asdict() for turn in first_turns])


def add_turn(connection: Connection, case: Case, turn: Turn) -> None:
    connection.execute(_UPDATE, {**case._asdict(), "the_thread": case.thread})
    connection.execute(_INSERT_TURN, turn._asdict())


def update(connection: Connection, case: Case, **changes: Any) -> Case:
    """`case` was read in this transaction."""
    connection.execute(_UPDATE, {"the_thread": case.thread, **changes})
    return case._replace(**changes)


def update_turn(connection: Connection, thread: str, number: int, **changes: Any) -> None:
    connection.execute(_UPDATE_TURN, {"the_thread": thread, "the_turn": number, **changes})


def turns_up_to(connection: Connection, thread: str, last: int, limit: int) -> list[Turn]:
    """Oldest first."""
    found = connection.execute(_TURNS, {"thread": thread, "last": last, "limit": limit})
    return [Turn._make(row) for row in found][::-1]


def unread(connection: Connection, refund: Refund) -> list[Turn]:
    """Messages that neither the agent nor staff have dealt with: in its case, from its customer or about its order."""
    found, concerned = [], {"thread": refund.thread, "customer": refund.customer, "named": naming(refund.order_key)}
    for case in map(Case._make, connection.execute(_OPEN, concerned).all()):
        dealt_with = min(case.answered, (case.handed_over or case.turn + 1) - 1)
        if case.thread == refund.thread:  # the message that asked for it is on its card already
            dealt_with = max(dealt_with, refund.turn)
        if case.turn > dealt_with:
            found += turns_up_to(connection, case.thread, case.turn, case.turn - dealt_with)
    return sorted((turn for turn in found if not turn.request), key=lambda turn: turn.at)


def with_staff(connection: Connection, customer: str) -> Case | None:
    query = select(cases).where(cases.c.customer == customer, cases.c.with_staff != "")
    row = connection.execute(query.order_by(cases.c.created_at.desc()).limit(1)).first()
    return Case._make(row) if row else None


def naming(order_key: str) -> str:
    """A LIKE pattern, with `/` to escape, for the cases that name this order."""
    return "%" + re.sub("[/%_]", r"/\g<0>", pack(order_key)) + "%"


def count_handed_over(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(cases.c.handed_over.is_not(None))).scalar_one()


def handed_over(connection: Connection, limit: int | None = None) -> list[Case]:
    """With those that the model has failed, so that staff see a backlog while it is down."""
    failed = select(cases).where(text("state <> 'idle'"), cases.c.state == "failed")
    query = select(cases).where(cases.c.handed_over.is_not(None)).union(failed).order_by("updated_at").limit(limit)
    return [Case._make(row) for row in connection.execute(query)]


def authors(connection: Connection, thread: str) -> list[str]:
    """Those who wrote in it, and whoever made the link that it came through."""
    return list(connection.scalars(_AUTHORS, {"thread": thread}))


def origins(connection: Connection, thread: str) -> list[list[str]]:
    """Oldest first."""
    query = select(turns.c.origin).where(turns.c.thread == thread, turns.c.origin.is_not(None))
    return list(connection.scalars(query.order_by(turns.c.number)))
