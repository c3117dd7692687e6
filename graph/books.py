"""What every use case works with."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from graph.domain.case import Case, StaffReply
from graph.domain.policy import Policy
from graph.domain.refund import Actor, Refund
from graph.domain.transitions import Change
from graph.gateways.base import Gateway
from graph.ledger import refunds
from graph.ledger.database import Database
from graph.ledger.locks import Locks

if TYPE_CHECKING:
    from graph.orders.sources import OrderSource


@dataclass
class Books:
    database: Database
    locks: Locks
    policy: Callable[[], Policy]
    gateway: Callable[[str], Gateway]
    announce: Callable[[Connection, Refund | None, Refund, float], None]
    call_staff: Callable[[Connection, Case, float], None]
    announce_reply: Callable[[Connection, StaffReply], None]
    terms: Callable[[], Sequence[str]]
    """The passages of the shop's terms."""
    order_sources: Sequence[OrderSource] = ()
    now: Callable[[], float] = time.time

    def add(self, connection: Connection, refund: Refund, actor: Actor) -> None:
        refunds.add(connection, refund, actor)
        self.announce(connection, None, refund, self.now())

    def apply(self, connection: Connection, change: Change) -> Refund:
        """The one way to change a refund: with its event and its messages, in the caller's transaction."""
        changed = refunds.apply(connection, change, now := self.now())
        self.announce(connection, change.before, changed, now)
        return changed
