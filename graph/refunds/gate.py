"""The gate: turns requests into ledger rows, judging them and reserving the money in the caller's transaction."""

from collections.abc import Sequence

from sqlalchemy import Connection

from graph.books import Books
from graph.domain import rules, transitions
from graph.domain.balance import Balance, balance_of
from graph.domain.case import MAX_MESSAGE_LENGTH, Case, Turn
from graph.domain.facts import Facts
from graph.domain.policy import Policy
from graph.domain.quote import Quote, Refusal, quote
from graph.domain.refund import Actor, Refund, Status, new_refund_id
from graph.domain.refund_lines import build_lines
from graph.domain.request import Request
from graph.domain.shares import goods_of
from graph.domain.transitions import Change
from graph.ledger import aliases, cases, totals
from graph.orders import lookup


class Gate:
    """For one turn, inside one transaction."""

    def __init__(self, books: Books, connection: Connection, policy: Policy, case: Case, turn: Turn) -> None:
        self.books, self.connection, self.policy, self.case, self.turn = books, connection, policy, case, turn
        self.author, self.now = Actor(turn.actor, turn.via), books.now()
        self.replaced: list[Refund] = []
        """The unconfirmed offers and provisional refunds that this turn's requests have replaced."""

    def reserve(self, request: Request, balance: Balance, words: str) -> list[Refund | Refusal]:
        """Reserve one refund for each of the request's reasons. `balance` was read in this transaction.

        Raises `Invalid` or `Conflict`, with nothing reserved, if the request as a whole cannot be priced.
        """
        self.now = self.books.now()  # so that a turn's refunds sort in the order of its requests
        available = lookup.for_a_new_request(balance, self.case.thread, self.turn.number)
        priced = quote(available, request)
        if isinstance(priced, Refusal):
            return [priced._replace(about=[r.id for r in balance.refunds if self.case.customer in (None, r.customer)])]
        self.replace([refund for refund in balance.refunds if refund not in available.refunds])
        # The last unit carries the shipping, so that is not paid before the goods that must come back.
        required_for = self.policy.returns.required_for
        parts = sorted(request.split(), key=lambda part: part.sends_back or part.reason_code in required_for)
        results: list[Refund | Refusal] = []
        for part in parts:
            part_price = quote(available, part) if len(parts) > 1 else priced
            if isinstance(part_price, Refusal):
                results.append(part_price)
                continue
            results.append(refund := self._add_refund(available, part_price, part, words))
            available = balance_of(available.order, [*available.refunds, refund])
        return results

    def replace(self, tentative: Sequence[Refund]) -> None:
        for refund in tentative:
            self.replaced.append(self.books.apply(self.connection, transitions.replace(refund, self.author, self.now)))

    def _add_refund(self, balance: Balance, priced: Quote, request: Request, words: str) -> Refund:
        facts = Facts(self.policy, balance, priced.amount_minor, self.now, priced.items, priced.is_free_amount)
        refund = facts.refund = self._new_refund(facts, priced, request, words)
        if self.case.confirms:
            found = filter(rules.is_doubt, rules.reasons(rules.Stage.JUDGEMENT, facts))
            refund = refund._replace(doubts=(*refund.doubts, *found), return_address=facts.return_address)
        else:
            judged = judge(self.connection, refund, facts, self.now).after
            if judged.automatic and self._may_be_taken_back(refund):
                doubted = refund._replace(doubts=(rules.reason("wrote_again"),))
                judged = judge(self.connection, doubted, facts, self.now).after
            refund = judged
        self.books.add(self.connection, refund, self.author)
        return refund

    def _may_be_taken_back(self, refund: Refund) -> bool:
        """Whether a later message about it is still to be read."""
        turn = self.turn
        unread = () if turn.request else cases.unread(self.connection, refund)
        return any(other.at > turn.at and other.message != turn.message for other in unread)

    def _new_refund(self, facts: Facts, priced: Quote, request: Request, words: str) -> Refund:
        held, order, now = facts.held, facts.order, facts.asked_at
        return Refund(
            id=new_refund_id(now),
            thread=self.case.thread,
            turn=self.turn.number,
            order_key=order.key,
            order_id=order.order_id,
            customer=order.customer,
            currency=order.currency,
            amount_minor=priced.amount_minor,
            requested_minor=priced.amount_minor,
            items=priced.items,
            status=Status.AWAITING_CUSTOMER,
            doubts=tuple(map(rules.reason, request.review_codes)),
            reasons=(),
            words=words[-MAX_MESSAGE_LENGTH:],
            requested_by=self.author.name,
            created_at=now,
            gateway=order.gateway,
            payment_reference=order.payment_reference,
            order_total_minor=order.total_minor,
            order_status=order.status,
            order_dated_at=order.delivered_at or order.ordered_at,
            skus=facts.skus,
            reported_minor=order.most_reported_minor,
            elsewhere_minor=held.elsewhere_minor,
            earlier_minor=held.used_minor,
            goods=goods_of(order, priced.units),
            guessed=request.is_provisional,
            reason_code=request.reason_code,
            photos=self.case.photos,
            sends_back=request.sends_back,
            source_id=order.source_id,
            lines=build_lines(held, priced.units),
            model_name=None if self.case.confirms else request.model_name,
        )


def judge(connection: Connection, refund: Refund, facts: Facts, now: float) -> Change:
    """Automatic, or for a reviewer: by the doubts that it already carries, and by the rules as things stand."""
    facts.spent, carried = totals.spent(connection, refund, now), [*refund.doubts, *refund.reasons]
    if (listed := facts.policy.never_automatic_customers) and (refund.customer or "").startswith(aliases.PREFIX):
        stored = frozenset(aliases.stored_id(connection, customer) for customer in listed)
        facts.policy = facts.policy._replace(never_automatic_customers=stored)
    known = {doubt.code for doubt in carried}
    found = [reason for reason in rules.reasons(rules.Stage.JUDGEMENT, facts) if reason.code not in known]
    return transitions.judge(refund, facts, [*carried, *filter(rules.is_doubt, found)], [*carried, *found], now)
