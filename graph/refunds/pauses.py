"""An approved refund that is not sent until a person says so: after a restore, or once it would not be automatic."""

from sqlalchemy import Connection

from graph.books import Books
from graph.domain import transitions
from graph.domain.balance import Balance
from graph.domain.errors import Conflict
from graph.domain.policy import Policy
from graph.domain.refund import FROM_A_BACKUP, PAUSED, Actor, Refund
from graph.domain.text import Text, one_line
from graph.ledger import flags
from graph.ledger.locks import hold
from graph.refunds import rechecking
from graph.refunds.decisions import get_refund

LOOK_AGAIN_SECONDS = 60
_NOT_AUTOMATIC = Text("Not sent, since it would no longer be automatic. {why}").coded(PAUSED)


def reason_to_pause(connection: Connection, refund: Refund, held: Balance, policy: Policy | None) -> Text | None:
    """`policy` is needed only for an automatic refund."""
    if refund.cleared_by:
        return None
    if refund.restored and flags.get(connection, flags.HELD) is not None:
        return FROM_A_BACKUP
    why = policy and refund.automatic and rechecking.against_automatic(refund, held, policy)
    return _NOT_AUTOMATIC.fill(why=why) if why else None


def clear(books: Books, refund_id: str, actor: Actor) -> Refund:
    with hold(books.locks, one_line(refund_id), 30), books.database.write() as connection:
        refund = get_refund(connection, refund_id)
        if not refund.paused:
            raise Conflict("not_paused", "Refund {id} is not paused.", id=refund.id)
        return books.apply(connection, transitions.clear(refund, actor, books.now()))
