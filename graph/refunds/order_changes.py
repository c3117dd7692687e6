"""What follows for an order's refunds when the order changes."""

from graph.books import Books
from graph.domain import transitions
from graph.domain.errors import Invalid
from graph.domain.money import parse_amount
from graph.domain.order import Order
from graph.domain.refund import OPEN, Actor, Refund, Status
from graph.domain.text import Text
from graph.ledger import corrections, orders, refunds
from graph.ledger.locks import hold
from graph.orders import lookup
from graph.refunds import owing, rechecking

BATCH = 200


def recheck_open_refunds(books: Books) -> list[Text]:
    """Brings every request and payout that waits up to date. Returns a warning for each that has a new problem."""
    with books.database.read() as connection:
        keys = refunds.orders_with(connection, (*OPEN, Status.AWAITING_PAYOUT))
    return [warning for start in range(0, len(keys), BATCH) for warning in recheck(books, keys[start : start + BATCH])]


def correct(books: Books, order: Order, refunded: str, actor: Actor) -> None:
    """A person's word for what others have refunded, which alone can lower that figure."""
    elsewhere = parse_amount(refunded, order.currency, zero=True)
    with hold(books.locks, "import", 5), books.database.write() as connection:
        order, own, now = (
            lookup.stored_order(connection, order.key),
            refunds.of_order(connection, order.key),
            books.now(),
        )
        paid = [refund for refund in own if refund.status in (Status.SUCCEEDED, Status.PENDING)]
        figure = elsewhere + sum(refund.amount_minor for refund in paid if not refund.off_platform)
        if figure > order.total_minor:
            raise Invalid(
                "above_balance",
                "With the refunds made here, that is {figure}, and the order came to {total}. Give only what was "
                "refunded elsewhere.",
                figure=order.money(figure),
                total=order.money(order.total_minor),
            )
        items = order.items if elsewhere else tuple(item._replace(refunded=0, next_minor=()) for item in order.items)
        order = order._replace(refunded_minor=figure, refunded_at=now, items=items, lowest_total_minor=None)
        order = order._replace(settled_minor=max(order.settled_minor, order.unsure_minor), lacks_refunded=False)
        orders.replace(connection, order._replace(refunded_before_minor=0, refunded_before_at=None, unsure_minor=0))
        corrections.add(connection, corrections.Correction(order.key, now, *actor, elsewhere))
        for refund in own:
            # One that is still to be decided or sent must hear of a higher figure as news.
            if refund.sent_at or (refund.held_minor and refund.elsewhere_minor >= elsewhere):
                books.apply(connection, transitions.correct(refund, actor, figure, elsewhere))
    recheck(books, [order.key])


def recheck(books: Books, keys: list[str]) -> list[Text]:
    """As `recheck_open_refunds`, for these orders."""
    warnings = []
    with books.database.write() as connection:
        for held in lookup.balances(connection, orders.among(connection, keys)):
            for refund in held.refunds:
                after = refund
                if refund.status in OPEN:
                    after = rechecking.bring_up_to_date(books, connection, refund, held)
                elif refund.status == Status.AWAITING_PAYOUT and (why := owing.objection(refund, held)):
                    after = refund if why == refund.problem else books.apply(connection, transitions.flag(refund, why))
                elif refund.status == Status.AWAITING_PAYOUT and refund.not_owed:
                    after = books.apply(connection, transitions.unflag(refund))
                if after.problem and after.problem != refund.problem:
                    warnings.append(_warning(after, after.problem))
    return warnings


def _warning(refund: Refund, problem: Text) -> Text:
    return Text(
        "Refund {id} of {amount} on {order_id}: {problem}",
        id=refund.id,
        amount=refund.amount,
        order_id=refund.order_ref,
        problem=problem,
    )
